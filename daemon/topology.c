/* This node's hardware, through hwloc. */
#include "daemon/topology.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/spawn.h"

#include <hwloc/glibc-sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The plug-ins only find accelerators, and loading them costs more than all the rest. */
static int init_without_plugins(hwloc_topology_t *topology)
{
    const bool user_has_chosen = getenv("HWLOC_PLUGINS_PATH");
    setenv("HWLOC_PLUGINS_PATH", "", false);
    const int result = hwloc_topology_init(topology);
    if (!user_has_chosen)
        unsetenv("HWLOC_PLUGINS_PATH");
    return result;
}

hwloc_topology_t topology_get(void)
{
    static hwloc_topology_t topology;
    if (!topology && (init_without_plugins(&topology) < 0 || hwloc_topology_load(topology) < 0)) {
        perror("hwloc cannot read this node's topology");
        _exit(STATUS_OWN_FAILURE);
    }
    return topology;
}

/* The object of a level that holds a CPU. Where the machine has none, the next best stands in. */
static hwloc_obj_t object_above(hwloc_topology_t topology, hwloc_obj_t cpu, enum level level)
{
    static const hwloc_obj_type_t types[LEVEL_COUNT] = {
        [LEVEL_THREAD] = HWLOC_OBJ_PU,       [LEVEL_CORE] = HWLOC_OBJ_CORE,
        [LEVEL_L1] = HWLOC_OBJ_L1CACHE,      [LEVEL_L2] = HWLOC_OBJ_L2CACHE,
        [LEVEL_L3] = HWLOC_OBJ_L3CACHE,      [LEVEL_NUMA] = HWLOC_OBJ_NUMANODE,
        [LEVEL_PACKAGE] = HWLOC_OBJ_PACKAGE, [LEVEL_NODE] = HWLOC_OBJ_MACHINE};
    hwloc_obj_t found = NULL;
    if (level == LEVEL_NUMA) /* memory hangs beside the tree, not in it */
        found =
            hwloc_get_next_obj_covering_cpuset_by_type(topology, cpu->cpuset, types[level], NULL);
    else
        found = hwloc_get_ancestor_obj_by_type(topology, types[level], cpu);
    if (found)
        return found;
    return level <= LEVEL_L2 ? cpu : hwloc_get_root_obj(topology);
}

struct shape topology_shape(void)
{
    hwloc_topology_t topology = topology_get();
    hwloc_bitmap_t allowed = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology));
    if (hwloc_topology_is_thissystem(topology))
        hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD);
    struct shape shape = {0};
    hwloc_obj_t previous[LEVEL_COUNT] = {0};
    uint32_t seen[LEVEL_COUNT] = {0};
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));) {
        if (!hwloc_bitmap_isset(allowed, cpu->os_index))
            continue;
        shape.cpus = memory_grow(shape.cpus, shape.count, sizeof *shape.cpus);
        struct shape_cpu *entry = &shape.cpus[shape.count++];
        entry->number = cpu->os_index;
        for (int level = 0; level < LEVEL_COUNT; level++) {
            hwloc_obj_t object = object_above(topology, cpu, (enum level)level);
            seen[level] += object != previous[level];
            previous[level] = object;
            entry->object[level] = seen[level] - 1;
        }
    }
    hwloc_bitmap_free(allowed);
    return shape;
}

uint32_t topology_usable_cpus(void)
{
    const size_t size = CPU_ALLOC_SIZE(SPAWN_MAX_CPUS);
    cpu_set_t *set = memory_new(1, size);
    sched_getaffinity(0, size, set);
    const int count = CPU_COUNT_S(size, set);
    free(set);
    return (uint32_t)count;
}

cpu_set_t *topology_cpu_set(const char *cpus)
{
    if (!*cpus || !hwloc_topology_is_thissystem(topology_get()))
        return NULL;
    const size_t size = CPU_ALLOC_SIZE(SPAWN_MAX_CPUS);
    cpu_set_t *set = memory_new(1, size);
    hwloc_bitmap_t bitmap = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(bitmap, cpus);
    hwloc_cpuset_to_glibc_sched_affinity(topology_get(), bitmap, set, size);
    hwloc_bitmap_free(bitmap);
    return set;
}

int topology_print_shape(void)
{
    const struct shape shape = topology_shape();
    struct buffer packed = {0};
    shape_pack(&packed, &shape);
    const int result = file_write_all(STDOUT_FILENO, packed.bytes, packed.length);
    buffer_clear(&packed);
    free(shape.cpus);
    return result == 0 ? 0 : STATUS_OWN_FAILURE;
}

/* A rank's own hwloc may have plug-ins for accelerators that ours lacks. */
static bool has_accelerator(hwloc_topology_t topology)
{
    enum { CLASS_DISPLAY = 0x03, CLASS_COPROCESSOR = 0x0b, CLASS_ACCELERATOR = 0x12 };
    enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10de, VENDOR_INTEL = 0x8086 };
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(topology, device));) {
        const unsigned class = device->attr->pcidev.class_id >> 8;
        const unsigned vendor = device->attr->pcidev.vendor_id;
        if (class == CLASS_COPROCESSOR || class == CLASS_ACCELERATOR ||
            (class == CLASS_DISPLAY &&
             (vendor == VENDOR_AMD || vendor == VENDOR_NVIDIA || vendor == VENDOR_INTEL)))
            return true;
    }
    return false;
}

int topology_export(const char *path)
{
    hwloc_topology_t topology = NULL;
    if (init_without_plugins(&topology) < 0)
        return -1;
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    const bool shared = hwloc_topology_load(topology) == 0 && !has_accelerator(topology) &&
                        hwloc_topology_export_xml(topology, path, 0) == 0;
    hwloc_topology_destroy(topology);
    return shared ? 0 : -1;
}
