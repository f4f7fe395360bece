/* Numeric network addresses, and TCP sockets on them. */
#include "transport/address.h"

#include "common/file.h"
#include "common/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ADDRESSES = 16 };

int address_parse(const char *text, uint32_t port, union address *address)
{
    *address = (union address){.v4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)}};
    if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1)
        return 0;
    *address = (union address){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)}};
    if (inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1)
        return 0;
    errno = EINVAL;
    return -1;
}

socklen_t address_size(const union address *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

static const uint8_t *bits_of(const union address *address)
{
    return address->any.sa_family == AF_INET ? (const uint8_t *)&address->v4.sin_addr
                                             : address->v6.sin6_addr.s6_addr;
}

static bool is_in_subnet(const union address *address, const char *subnet)
{
    const size_t slash = strcspn(subnet, "/");
    char *base_text = text_copy_part(subnet, slash);
    union address base;
    uint32_t length = address->any.sa_family == AF_INET ? 32 : 128;
    bool inside = address_parse(base_text, 0, &base) == 0 &&
                  base.any.sa_family == address->any.sa_family &&
                  (!subnet[slash] || text_to_number(subnet + slash + 1, length, &length));
    for (uint32_t bit = 0; inside && bit < length; bit++)
        inside = !((bits_of(address)[bit / 8] ^ bits_of(&base)[bit / 8]) & 0x80U >> bit % 8);
    free(base_text);
    return inside;
}

static bool is_wanted(const struct ifaddrs *entry, const union address *address,
                      const struct list *wanted)
{
    if (!(entry->ifa_flags & IFF_UP) ||
        (address->any.sa_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr)))
        return false;
    for (size_t i = 0; i < wanted->count; i++)
        if (text_equal(wanted->items[i], entry->ifa_name) ||
            is_in_subnet(address, wanted->items[i]))
            return true;
    return wanted->count == 0 && !(entry->ifa_flags & IFF_LOOPBACK);
}

/* A container bridge has the same address on every node, so calling it reaches the caller. */
static bool is_private_bridge(const char *name)
{
    return text_starts(name, "docker") || text_starts(name, "virbr") || text_starts(name, "br-") ||
           text_starts(name, "cni") || text_starts(name, "podman") || text_starts(name, "lx");
}

void address_list_own(const char *wanted, struct list *addresses)
{
    struct list choices = {0};
    struct list last_resorts = {0};
    struct ifaddrs *all = NULL;
    list_split(&choices, wanted, ",");
    getifaddrs(&all);
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
        const union address *address = (const union address *)(const void *)entry->ifa_addr;
        char text[INET6_ADDRSTRLEN];
        if (address && inet_ntop(address->any.sa_family, bits_of(address), text, sizeof text) &&
            is_wanted(entry, address, &choices))
            list_add_unique(is_private_bridge(entry->ifa_name) ? &last_resorts : addresses, text);
    }
    list_extend(addresses, last_resorts.items);
    while (addresses->count > MOST_ADDRESSES)
        list_remove(addresses, addresses->count - 1);
    freeifaddrs(all);
    list_clear(&last_resorts);
    list_clear(&choices);
}

/* Accepted sockets inherit TCP_NODELAY from their listener. */
static int open_socket(int family)
{
    const int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

int address_connect(const char *text, uint32_t port)
{
    union address address;
    int fd = address_parse(text, port, &address) < 0 ? -1 : open_socket(address.any.sa_family);
    if (fd >= 0 && connect(fd, &address.any, address_size(&address)) < 0 && errno != EINPROGRESS)
        file_close(&fd);
    return fd;
}

static int listen_at(const char *wildcard, uint32_t *port)
{
    union address address;
    address_parse(wildcard, *port, &address);
    socklen_t size = address_size(&address);
    int fd = open_socket(address.any.sa_family);
    if (fd < 0)
        return -1;
    if (address.any.sa_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, &address.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &address.any, &size) < 0)
        file_close(&fd);
    *port = ntohs(address.v4.sin_port); /* at the same place in both families */
    return fd;
}

int address_listen(uint32_t first_port, uint32_t last_port, uint32_t *port, struct error *error)
{
    for (uint32_t candidate = first_port; candidate <= last_port; candidate++) {
        *port = candidate;
        int fd = listen_at("::", port);
        if (fd < 0 && errno != EADDRINUSE) /* a kernel without IPv6 */
            fd = listen_at("0.0.0.0", port);
        if (fd >= 0)
            return fd;
    }
    if (first_port == 0)
        return error_set(error, "cannot listen for daemons: %s", strerror(errno));
    return error_set(error, "cannot listen on any port from %u to %u: %s", first_port, last_port,
                     strerror(errno));
}
