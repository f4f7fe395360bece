/* Asks the kernel for this node's interfaces and fabric ports. */
#include "network/interfaces.h"

#include "common/file.h"
#include "common/text.h"
#include "rdma/rdma_status.h"
#include "transport/address.h"

#include <ifaddrs.h>
#include <inttypes.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

/* HPE's Slingshot is a fabric that verbs does not know. */
#define SLINGSHOT_DIRECTORY "/sys/class/cxi"

static bool has_address(const struct ifaddrs *entry)
{
    return entry->ifa_addr && (entry->ifa_flags & IFF_UP) &&
           (entry->ifa_addr->sa_family == AF_INET || entry->ifa_addr->sa_family == AF_INET6);
}

/* Leaves `text` empty for a link-local IPv6 address, which has a scope, and for other families. */
static void write_address(const struct sockaddr *address, char text[INET6_ADDRSTRLEN])
{
    if ((address->sa_family != AF_INET && address->sa_family != AF_INET6) ||
        getnameinfo(address, sizeof(union address), text, INET6_ADDRSTRLEN, NULL, 0,
                    NI_NUMERICHOST) != 0 ||
        strchr(text, '%'))
        *text = '\0';
}

static uint32_t prefix_length(const struct ifaddrs *entry)
{
    const union address *mask = (const union address *)(const void *)entry->ifa_netmask;
    if (!mask)
        return entry->ifa_addr->sa_family == AF_INET ? 32 : 128;
    if (entry->ifa_addr->sa_family == AF_INET)
        return (uint32_t)__builtin_popcount(mask->v4.sin_addr.s_addr);
    uint32_t length = 0;
    for (size_t i = 0; i < sizeof mask->v6.sin6_addr; i++)
        length += (uint32_t)__builtin_popcount(mask->v6.sin6_addr.s6_addr[i]);
    return length;
}

static uint32_t read_mtu(const char *name)
{
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool is_known = ioctl(fd, SIOCGIFMTU, &request) == 0;
    file_close(&fd);
    return is_known ? (uint32_t)request.ifr_mtu : 0;
}

/* Containers share a kernel, but each has a network of its own. */
static void name_machine(struct node_network *network)
{
    struct stat namespace;
    char *boot = file_field("/proc/sys/kernel/random/boot_id", "");
    if (*boot && stat("/proc/self/ns/net", &namespace) == 0)
        snprintf(network->machine, sizeof network->machine, "%.36s/%" PRIu64, boot,
                 (uint64_t) namespace.st_ino);
    free(boot);
}

static uint32_t count_fabric_ports(void)
{
    struct list ports = {0};
    interfaces_list_rdma_ports(&ports);
    file_glob(SLINGSHOT_DIRECTORY, "cxi*", &ports);
    const uint32_t count = (uint32_t)ports.count;
    list_clear(&ports);
    return count;
}

void interfaces_describe(int link_fd, struct node_network *network)
{
    name_machine(network);
    network->fabric_ports = count_fabric_ports();
    union address link = {0};
    char link_address[INET6_ADDRSTRLEN] = "";
    if (getsockname(link_fd, &link.any, &(socklen_t){sizeof link}) == 0)
        write_address(&link.any, link_address);

    struct ifaddrs *all = NULL;
    getifaddrs(&all);
    for (const struct ifaddrs *entry = all; entry && network->interface_count < MOST_INTERFACES;
         entry = entry->ifa_next) {
        if (!has_address(entry) || (entry->ifa_flags & IFF_LOOPBACK))
            continue;
        struct interface interface = {.prefix_length = prefix_length(entry),
                                      .mtu = read_mtu(entry->ifa_name)};
        snprintf(interface.name, sizeof interface.name, "%s", entry->ifa_name);
        write_address(entry->ifa_addr, interface.address);
        interface.carries_link = text_equal(interface.address, link_address);
        if (*interface.address)
            network->interfaces[network->interface_count++] = interface;
    }
    freeifaddrs(all);
}

bool interfaces_include(const char *name)
{
    struct ifaddrs *all = NULL;
    bool found = false;
    getifaddrs(&all);
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
        found |= has_address(entry) && text_equal(entry->ifa_name, name);
    freeifaddrs(all);
    return found;
}

static void add_active_ports(const char *device, struct list *ports)
{
    struct list paths = {0};
    char *directory = text_join_path(device, "ports");
    file_glob(directory, "*", &paths);
    for (size_t i = 0; i < paths.count; i++) {
        char *path = text_join_path(paths.items[i], "state");
        char *state = file_field(path, "");
        if (text_after(state, "ACTIVE"))
            list_format(ports, "%s:%s", text_base_name(device), text_base_name(paths.items[i]));
        free(state);
        free(path);
    }
    free(directory);
    list_clear(&paths);
}

void interfaces_list_rdma_ports(struct list *ports)
{
    struct list devices = {0};
    file_glob(RDMA_DEVICE_DIRECTORY, "*", &devices);
    for (size_t i = 0; i < devices.count; i++)
        add_active_ports(devices.items[i], ports);
    list_clear(&devices);
}
