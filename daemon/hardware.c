/* This node's hardware, through hwloc. */
#include "daemon/hardware.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"

#include <hwloc/glibc-sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The plug-ins only find accelerators, and loading them costs more than all the rest. */
static int init_without_plugins(hwloc_topology_t *machine)
{
    const bool user_has_chosen = getenv("HWLOC_PLUGINS_PATH");
    setenv("HWLOC_PLUGINS_PATH", "", false);
    const int result = hwloc_topology_init(machine);
    if (!user_has_chosen)
        unsetenv("HWLOC_PLUGINS_PATH");
    return result;
}

hwloc_topology_t hardware_hwloc(void)
{
    static hwloc_topology_t machine;
    if (!machine && (init_without_plugins(&machine) < 0 || hwloc_topology_load(machine) < 0)) {
        perror("hwloc cannot read this node's topology");
        _exit(STATUS_OWN_FAILURE);
    }
    return machine;
}

/* The object of a level that holds a CPU. Where the machine has none, the closest match is used. */
static hwloc_obj_t object_above(hwloc_topology_t machine, hwloc_obj_t cpu, enum level level)
{
    static const hwloc_obj_type_t types[LEVEL_COUNT] = {
        [LEVEL_THREAD] = HWLOC_OBJ_PU,       [LEVEL_CORE] = HWLOC_OBJ_CORE,
        [LEVEL_L1] = HWLOC_OBJ_L1CACHE,      [LEVEL_L2] = HWLOC_OBJ_L2CACHE,
        [LEVEL_L3] = HWLOC_OBJ_L3CACHE,      [LEVEL_NUMA] = HWLOC_OBJ_NUMANODE,
        [LEVEL_PACKAGE] = HWLOC_OBJ_PACKAGE, [LEVEL_NODE] = HWLOC_OBJ_MACHINE};
    hwloc_obj_t found = NULL;
    if (level == LEVEL_NUMA) /* NUMA nodes are not ancestors of CPUs */
        found =
            hwloc_get_next_obj_covering_cpuset_by_type(machine, cpu->cpuset, types[level], NULL);
    else
        found = hwloc_get_ancestor_obj_by_type(machine, types[level], cpu);
    if (found)
        return found;
    return level <= LEVEL_L2 ? cpu : hwloc_get_root_obj(machine);
}

struct topology hardware_topology(void)
{
    hwloc_topology_t machine = hardware_hwloc();
    hwloc_bitmap_t allowed = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(machine));
    if (hwloc_topology_is_thissystem(machine))
        hwloc_get_cpubind(machine, allowed, HWLOC_CPUBIND_THREAD);
    struct topology topology = {0};
    hwloc_obj_t previous[LEVEL_COUNT] = {0};
    uint32_t seen[LEVEL_COUNT] = {0};
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PU, cpu));) {
        if (!hwloc_bitmap_isset(allowed, cpu->os_index))
            continue;
        topology.cpus = memory_grow(topology.cpus, topology.count, sizeof *topology.cpus);
        struct topology_cpu *entry = &topology.cpus[topology.count++];
        entry->number = cpu->os_index;
        for (int level = 0; level < LEVEL_COUNT; level++) {
            hwloc_obj_t object = object_above(machine, cpu, (enum level)level);
            seen[level] += object != previous[level];
            previous[level] = object;
            entry->object[level] = seen[level] - 1;
        }
    }
    hwloc_bitmap_free(allowed);
    return topology;
}

uint32_t hardware_usable_cpus(void)
{
    const size_t size = CPU_ALLOC_SIZE(SPAWN_MAX_CPUS);
    cpu_set_t *set = memory_new(1, size);
    sched_getaffinity(0, size, set);
    const int count = CPU_COUNT_S(size, set);
    free(set);
    return (uint32_t)count;
}

cpu_set_t *hardware_cpu_set(const char *cpus)
{
    if (!*cpus || !hwloc_topology_is_thissystem(hardware_hwloc()))
        return NULL;
    const size_t size = CPU_ALLOC_SIZE(SPAWN_MAX_CPUS);
    cpu_set_t *set = memory_new(1, size);
    hwloc_bitmap_t bitmap = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(bitmap, cpus);
    hwloc_cpuset_to_glibc_sched_affinity(hardware_hwloc(), bitmap, set, size);
    hwloc_bitmap_free(bitmap);
    return set;
}

int hardware_print_topology(void)
{
    const struct topology topology = hardware_topology();
    struct buffer packed = {0};
    topology_pack(&packed, &topology);
    const int result = file_write_all(STDOUT_FILENO, packed.bytes, packed.length);
    buffer_clear(&packed);
    free(topology.cpus);
    return result == 0 ? 0 : STATUS_OWN_FAILURE;
}

/* A rank's own hwloc may have plug-ins for accelerators that ours lacks. */
static bool has_accelerator(hwloc_topology_t machine)
{
    enum { CLASS_DISPLAY = 0x03, CLASS_COPROCESSOR = 0x0b, CLASS_ACCELERATOR = 0x12 };
    enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10de, VENDOR_INTEL = 0x8086 };
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(machine, device));) {
        const unsigned class = device->attr->pcidev.class_id >> 8;
        const unsigned vendor = device->attr->pcidev.vendor_id;
        if (class == CLASS_COPROCESSOR || class == CLASS_ACCELERATOR ||
            (class == CLASS_DISPLAY &&
             (vendor == VENDOR_AMD || vendor == VENDOR_NVIDIA || vendor == VENDOR_INTEL)))
            return true;
    }
    return false;
}

hwloc_topology_t hardware_load_devices(void)
{
    hwloc_topology_t machine = NULL;
    if (init_without_plugins(&machine) < 0)
        return NULL;
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_all_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_ALL);
    /* The hwloc 2.0 that Open MPI 4 bundles refuses a file with these. */
    hwloc_topology_set_type_filter(machine, HWLOC_OBJ_DIE, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(machine, HWLOC_OBJ_MEMCACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_load(machine) == 0)
        return machine;
    hwloc_topology_destroy(machine);
    return NULL;
}

int hardware_export(const char *path)
{
    hwloc_topology_t machine = hardware_load_devices();
    if (!machine)
        return -1;
    const bool shared =
        !has_accelerator(machine) && hwloc_topology_export_xml(machine, path, 0) == 0;
    hwloc_topology_destroy(machine);
    return shared ? 0 : -1;
}

char *hardware_find_special_device(void)
{
    static const char *const signs[][2] = {{"/sys/class/infiniband", "*"},
                                           {"/sys/class/cxi", "*"},
                                           {"/dev", "kgni*"},
                                           {"/dev", "nvidia[0-9]*"},
                                           {"/dev", "kfd"},
                                           {"/dev", "dxg"},
                                           {"/dev/accel", "*"},
                                           {"/dev/dri", "renderD*"}};
    struct list found = {0};
    for (size_t i = 0; i < COUNT_OF(signs) && found.count == 0; i++)
        file_glob(signs[i][0], signs[i][1], &found);
    char *first = found.count ? text_copy(found.items[0]) : NULL;
    list_clear(&found);
    return first;
}
