/* GPUs are found on the PCI bus, so that no vendor's library is needed. They are listed in the
 * order in which their runtime numbers them. */
#include "daemon/gpus.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/hardware.h"

#include <stdlib.h>

#define KFD_NODES "/sys/class/kfd/kfd/topology/nodes"

static const unsigned pci_vendors[GPU_VENDOR_COUNT] = {
    [GPU_NVIDIA] = 0x10de, [GPU_AMD] = 0x1002, [GPU_INTEL] = 0x8086};

static bool is_gpu(hwloc_obj_t device, enum gpu_vendor vendor)
{
    enum { CLASS_DISPLAY = 0x03, CLASS_ACCELERATOR = 0x12 };
    const unsigned class = device->attr->pcidev.class_id >> 8;
    return device->attr->pcidev.vendor_id == pci_vendors[vendor] &&
           device->attr->pcidev.func == 0 &&
           (class == CLASS_DISPLAY || (class == CLASS_ACCELERATOR && vendor == GPU_AMD));
}

/* `device` may be NULL. */
static void add_gpu(struct gpus *gpus, hwloc_topology_t machine, hwloc_obj_t device)
{
    char *cpus = NULL;
    if (device)
        hwloc_bitmap_list_asprintf(&cpus, hwloc_get_non_io_ancestor_obj(machine, device)->cpuset);
    list_add(&gpus->near_cpus, cpus ? cpus : "");
    free(cpus);
}

/* A container sees the whole bus, but has the device files of its own GPUs only. */
static size_t count_nvidia_devices(const char *address)
{
    char *path = text_format("/proc/driver/nvidia/gpus/%s/information", address);
    char *minor = file_field(path, "Device Minor");
    text_replace(&path, text_format("/dev/nvidia%s", minor));
    const bool is_hidden = *minor && file_exists("/dev/nvidiactl") && !file_exists(path);
    free(minor);
    free(path);
    return !is_hidden;
}

/* Level Zero numbers the tiles of a card, unless it is told to number the cards. */
static size_t count_intel_devices(const char *address, const struct list *environment)
{
    struct list tiles = {0};
    char *directory = text_format("/sys/bus/pci/devices/%s", address);
    if (!text_equal(environment_get(environment, "ZE_FLAT_DEVICE_HIERARCHY"), "COMPOSITE")) {
        file_glob(directory, "tile[0-9]*", &tiles);
        file_glob(directory, "drm/card*/gt/gt[0-9]*/engine/ccs0", &tiles);
    }
    const size_t count = tiles.count ? tiles.count : 1;
    list_clear(&tiles);
    free(directory);
    return count;
}

static void add_in_bus_order(struct gpus *gpus, hwloc_topology_t machine,
                             const struct list *environment)
{
    struct list addresses = {0};
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(machine, device));)
        if (is_gpu(device, gpus->vendor))
            list_format(&addresses, "%04x:%02x:%02x.0", (unsigned)device->attr->pcidev.domain,
                        device->attr->pcidev.bus, device->attr->pcidev.dev);
    struct list sorted = list_sorted(addresses.items);
    for (size_t i = 0; i < sorted.count; i++) {
        const char *address = sorted.items[i];
        size_t count = gpus->vendor == GPU_NVIDIA  ? count_nvidia_devices(address)
                       : gpus->vendor == GPU_INTEL ? count_intel_devices(address, environment)
                                                   : 1;
        for (; count > 0; count--)
            add_gpu(gpus, machine, hwloc_get_pcidev_by_busidstring(machine, address));
    }
    list_clear(&sorted);
    list_clear(&addresses);
}

static unsigned read_number(const char *path, const char *key)
{
    char *text = file_field(path, key);
    const unsigned number = (unsigned)strtoul(text, NULL, 10);
    free(text);
    return number;
}

/* ROCm follows its kernel driver, whose order need not be the bus's. Its nodes include the CPUs. */
static void add_in_driver_order(struct gpus *gpus, hwloc_topology_t machine)
{
    char *path = text_copy(KFD_NODES "/0/properties");
    for (unsigned node = 1; file_exists(path); node++) {
        const unsigned location = read_number(path, "location_id");
        if (read_number(path, "simd_count") > 0)
            add_gpu(gpus, machine,
                    hwloc_get_pcidev_by_busid(machine, read_number(path, "domain"), location >> 8,
                                              location >> 3 & 0x1f, 0));
        text_replace(&path, text_format(KFD_NODES "/%u/properties", node));
    }
    free(path);
}

struct gpus gpus_describe(const struct list *environment)
{
    struct gpus gpus = {0};
    for (size_t i = 0; i < environment->count; i++)
        if (environment_matches(environment->items[i], GPU_LIST_VARIABLES " " GPU_ORDER_VARIABLES))
            list_add(&gpus.variables, environment->items[i]);
    hwloc_topology_t machine = hardware_load_devices();
    /* A node with a card often has another vendor's GPU in its CPU too. */
    for (enum gpu_vendor vendor = 0; machine && vendor < GPU_VENDOR_COUNT && !gpus.near_cpus.count;
         vendor++) {
        gpus.vendor = vendor;
        if (vendor == GPU_AMD && file_is_directory(KFD_NODES))
            add_in_driver_order(&gpus, machine);
        else
            add_in_bus_order(&gpus, machine, environment);
    }
    if (machine)
        hwloc_topology_destroy(machine);
    return gpus;
}
