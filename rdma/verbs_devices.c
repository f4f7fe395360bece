/* Finding a usable RDMA device, or the reason why there is none. */
#include "rdma/verbs_devices.h"

#include "common/file.h"
#include "common/text.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEVICE_FILES "/dev/infiniband"

enum { WARNINGS_LIMIT = 64 * 1024 };

int verbs_devices_check_file(const char *name, struct error *error)
{
    char *path = text_join_path(DEVICE_FILES, name);
    int result = access(path, R_OK | W_OK);
    if (result < 0 && errno == ENOENT)
        result = error_set(error, "%s does not exist", path);
    else if (result < 0)
        result = error_set(error, "no permission to read and write %s", path);
    free(path);
    return result;
}

/* libibverbs tells of a provider that will not load only by a warning on stderr. */
static struct ibv_device **list_devices(struct buffer *warnings)
{
    int real_stderr = dup(STDERR_FILENO);
    int copy = memfd_create("warnings", MFD_CLOEXEC);
    dup2(copy, STDERR_FILENO);
    struct ibv_device **devices = ibv_get_device_list(NULL);
    dup2(real_stderr, STDERR_FILENO);
    if (lseek(copy, 0, SEEK_SET) == 0)
        file_read_to_end(copy, WARNINGS_LIMIT, warnings);
    file_write_all(STDERR_FILENO, warnings->bytes, warnings->length);
    file_close(&copy);
    file_close(&real_stderr);
    return devices;
}

static enum rdma_status explain_empty_list(const char *warnings, struct error *error)
{
    enum rdma_status status = RDMA_STATUS_UNUSABLE;
    struct list in_kernel = {0};
    struct list files = {0};
    file_glob(RDMA_DEVICE_DIRECTORY, "*", &in_kernel);
    file_glob(DEVICE_FILES, "uverbs*", &files);
    const char *device = in_kernel.count > 0 ? text_base_name(in_kernel.items[0]) : NULL;
    const char *provider = text_after(warnings, "couldn't load driver ");
    if (!device) {
        error_set(error, "there is no RDMA device");
    } else if (files.count == 0) {
        error_set(error, "%s has no uverbs file in " DEVICE_FILES, device);
    } else if (provider) {
        error_set(error, "cannot load the verbs provider %.*s", (int)strcspn(provider, "\n"),
                  provider);
        status = RDMA_STATUS_PROVIDER_DID_NOT_LOAD;
    } else {
        error_set(error, "no verbs provider is installed for %s", device);
    }
    list_clear(&files);
    list_clear(&in_kernel);
    return status;
}

/* Many Ethernet cards have an RDMA device for each port, used or not. */
static enum rdma_status check_ports(struct ibv_context *context, const char *name,
                                    struct error *error)
{
    struct ibv_device_attr device;
    const int code = ibv_query_device(context, &device);
    if (code != 0) {
        error_set(error, "cannot query %s: %s", name, strerror(code));
        return RDMA_STATUS_UNUSABLE;
    }
    bool has_link = false;
    bool is_ethernet = true;
    for (int number = 1; number <= device.phys_port_cnt; number++) {
        struct ibv_port_attr port = {0};
        ibv_query_port(context, (uint8_t)number, &port);
        if (port.state >= IBV_PORT_ACTIVE)
            return RDMA_STATUS_FINE;
        has_link |= port.state > IBV_PORT_DOWN;
        is_ethernet &= port.link_layer == IBV_LINK_LAYER_ETHERNET;
    }
    if (has_link)
        error_set(error, "no subnet manager has activated the port of %s", name);
    else
        error_set(error, "the port of %s is down", name);
    return is_ethernet ? RDMA_STATUS_NO_FABRIC : RDMA_STATUS_UNUSABLE;
}

static enum rdma_status check_device(struct ibv_device *device, struct error *error)
{
    if (verbs_devices_check_file(device->dev_name, error) < 0)
        return RDMA_STATUS_UNUSABLE;
    printf("opening %s\n", device->name);
    struct ibv_context *context = ibv_open_device(device);
    if (!context) {
        error_set(error, "cannot open %s: %s", device->name, strerror(errno));
        return RDMA_STATUS_UNUSABLE;
    }
    const enum rdma_status status = check_ports(context, device->name, error);
    ibv_close_device(context);
    return status;
}

enum rdma_status verbs_devices_check(struct error *error)
{
    enum rdma_status status = RDMA_STATUS_NO_FABRIC;
    struct buffer warnings = {0};
    struct buffer faults = {0};
    puts("loading the verbs providers");
    struct ibv_device **devices = list_devices(&warnings);
    for (size_t i = 0; devices && devices[i]; i++) {
        const enum rdma_status own = check_device(devices[i], error);
        if (own == RDMA_STATUS_FINE || status == RDMA_STATUS_NO_FABRIC)
            status = own;
        if (own != RDMA_STATUS_FINE) {
            buffer_separate(&faults, "; ");
            buffer_format(&faults, "%s", error->text);
        }
    }
    if (!devices || !devices[0])
        status = explain_empty_list(buffer_text(&warnings), error);
    else if (status != RDMA_STATUS_FINE)
        error_set(error, "%s", buffer_text(&faults));
    if (devices)
        ibv_free_device_list(devices);
    buffer_clear(&faults);
    buffer_clear(&warnings);
    return status;
}
