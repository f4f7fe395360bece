/* Numeric network addresses, and TCP sockets on them. */
#include "transport/address.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "transport/address_state.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ADDRESSES = 4096 };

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

bool address_is_in_subnet(const union address *address, const char *subnet)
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
            address_is_in_subnet(address, wanted->items[i]))
            return true;
    return wanted->count == 0 && !(entry->ifa_flags & IFF_LOOPBACK);
}

/* A container bridge has the same address on every node, so a node that dials it reaches itself. */
static bool is_private_bridge(const char *name)
{
    return text_starts(name, "docker") || text_starts(name, "virbr") || text_starts(name, "br-") ||
           text_starts(name, "cni") || text_starts(name, "podman") || text_starts(name, "lx");
}

/* NULL if the entry has no IP address. */
static const union address *read_entry(const struct ifaddrs *entry, char text[INET6_ADDRSTRLEN])
{
    const union address *address = (const union address *)(const void *)entry->ifa_addr;
    return address && inet_ntop(address->any.sa_family, bits_of(address), text, INET6_ADDRSTRLEN)
               ? address
               : NULL;
}

size_t address_list_own(const char *wanted, struct list *addresses)
{
    struct list choices = {0};
    struct list tentative = {0};
    struct list expiring = {0};
    struct list last_resorts = {0};
    struct ifaddrs *all = NULL;
    list_split(&choices, wanted, ",");
    address_state_list(&tentative, &expiring);
    getifaddrs(&all);
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
        char text[INET6_ADDRSTRLEN];
        const union address *address = read_entry(entry, text);
        if (address && is_wanted(entry, address, &choices) && !list_contains(&tentative, text))
            list_add_unique(list_contains(&expiring, text) || is_private_bridge(entry->ifa_name)
                                ? &last_resorts
                                : addresses,
                            text);
    }
    const size_t good = addresses->count;
    list_extend(addresses, last_resorts.items);
    while (addresses->count > MOST_ADDRESSES)
        list_remove(addresses, addresses->count - 1);
    freeifaddrs(all);
    list_clear(&last_resorts);
    list_clear(&expiring);
    list_clear(&tentative);
    list_clear(&choices);
    return good;
}

enum nearness { HINTED, SAME_SUBNET, ELSEWHERE, THIS_HOST, NEARNESS_COUNT };

static enum nearness find_nearness(const char *text, const struct ifaddrs *all)
{
    enum nearness nearness = ELSEWHERE;
    union address address;
    if (address_parse(text, 0, &address) < 0)
        return ELSEWHERE;
    const size_t size = address.any.sa_family == AF_INET ? 4 : 16;
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
        const union address *own = (const union address *)(const void *)entry->ifa_addr;
        union address mask = {0};
        if (!own || !entry->ifa_netmask || own->any.sa_family != address.any.sa_family)
            continue;
        if (memcmp(bits_of(own), bits_of(&address), size) == 0)
            return THIS_HOST;
        memcpy(&mask, entry->ifa_netmask, address_size(own));
        size_t same = 0;
        while (same < size &&
               !((bits_of(own)[same] ^ bits_of(&address)[same]) & bits_of(&mask)[same]))
            same++;
        if (same == size)
            nearness = SAME_SUBNET;
    }
    return nearness;
}

void address_sort(struct list *addresses, size_t good, const char *hint)
{
    /* For a good address, and for a last resort. One that is near beats a good one that is not. */
    static const size_t place[NEARNESS_COUNT][2] = {
        [HINTED] = {0, 2}, [SAME_SUBNET] = {1, 3}, [ELSEWHERE] = {4, 5}, [THIS_HOST] = {6, 7}};
    if (addresses->count < 2)
        return;
    struct list groups[2 * NEARNESS_COUNT] = {0};
    struct ifaddrs *all = NULL;
    getifaddrs(&all);
    for (size_t i = 0; i < addresses->count; i++) {
        const char *text = addresses->items[i];
        const enum nearness nearness = text_equal(text, hint) ? HINTED : find_nearness(text, all);
        list_add(&groups[place[nearness][i >= good]], text);
    }
    freeifaddrs(all);
    list_clear(addresses);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        list_extend(addresses, groups[i].items);
        list_clear(&groups[i]);
    }
}

bool address_is_own(const char *text)
{
    struct ifaddrs *all = NULL;
    bool is_own = getifaddrs(&all) < 0; /* in doubt, nothing has changed */
    for (const struct ifaddrs *entry = all; entry && !is_own; entry = entry->ifa_next) {
        char own[INET6_ADDRSTRLEN];
        is_own = (entry->ifa_flags & IFF_UP) && read_entry(entry, own) && text_equal(own, text);
    }
    freeifaddrs(all);
    return is_own;
}

char *address_of_socket(int fd)
{
    union address address = {0};
    char text[INET6_ADDRSTRLEN];
    if (getsockname(fd, &address.any, &(socklen_t){sizeof address}) < 0 ||
        !inet_ntop(address.any.sa_family, bits_of(&address), text, sizeof text))
        return NULL;
    /* That is how a socket for both families shows IPv4. */
    return text_copy(text_starts(text, "::ffff:") ? text + strlen("::ffff:") : text);
}

/* Accepted sockets inherit TCP_NODELAY from their listener. */
static int open_socket(int family)
{
    const int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

char *address_towards(const char *text)
{
    union address address;
    if (address_parse(text, IPPORT_DISCARD, &address) < 0)
        return NULL;
    int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return NULL;
    char *own =
        connect(fd, &address.any, address_size(&address)) == 0 ? address_of_socket(fd) : NULL;
    file_close(&fd);
    return own;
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
