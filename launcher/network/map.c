/* Which addresses may be called, and which pairs of nodes are probed.
 *
 * A node calls an address only if one other machine of the job has reported it, and it is either in
 * use by the job or on one of the caller's subnets. So no probe leaves for a stranger's host. */
#include "launcher/network/map.h"

#include "common/memory.h"
#include "common/text.h"
#include "transport/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every machine has these, and they mean something else on each. */
static const char *const local_subnets[] = {"127.0.0.0/8", "0.0.0.0/8", "::/127", "fe80::/10"};

/* It is never called, but is compared, because MPI libraries do call it. The USB link to a server's
 * management controller often has the same such address on every node. */
#define IPV4_LINK_LOCAL "169.254.0.0/16"

static bool is_in(const char *address, const char *subnet)
{
    union address parsed;
    return address_parse(address, 0, &parsed) == 0 && address_is_in_subnet(&parsed, subnet);
}

static bool is_local(const char *address)
{
    for (size_t i = 0; i < COUNT_OF(local_subnets); i++)
        if (is_in(address, local_subnets[i]))
            return true;
    return false;
}

/* Clones of a running virtual machine have the same boot id, so the addresses must match too. */
static int compare_machines(const struct node_network *one, const struct node_network *other)
{
    int order = strcmp(one->machine, other->machine);
    if (order == 0)
        order = (int)one->interface_count - (int)other->interface_count;
    for (uint32_t i = 0; i < one->interface_count && order == 0; i++)
        order = strcmp(one->interfaces[i].address, other->interfaces[i].address);
    return order;
}

static int by_machine(const void *one, const void *other)
{
    const struct map_node *const *first = one;
    const struct map_node *const *second = other;
    const int order = compare_machines((*first)->network, (*second)->network);
    return order ? order : (int)(*first - *second);
}

static void find_machines(struct network_map *map)
{
    struct map_node **sorted = memory_new(map->node_count, sizeof(struct map_node *));
    size_t count = 0;
    for (uint32_t i = 0; i < map->node_count; i++) {
        map->nodes[i].machine = i;
        if (map->nodes[i].network && *map->nodes[i].network->machine)
            sorted[count++] = &map->nodes[i];
    }
    qsort(sorted, count, sizeof(struct map_node *), by_machine);
    for (size_t i = 1; i < count; i++)
        if (compare_machines(sorted[i - 1]->network, sorted[i]->network) == 0)
            sorted[i]->machine = sorted[i - 1]->machine;
    free(sorted);
}

static bool is_machine(const struct network_map *map, uint32_t node)
{
    return map->nodes[node].network && map->nodes[node].machine == node;
}

static int by_text(const void *address, const void *entry)
{
    return strcmp(address, ((const struct map_address *)entry)->interface->address);
}

static int by_address(const void *one, const void *other)
{
    const struct map_address *first = one;
    const int order = by_text(first->interface->address, other);
    return order ? order : (int)first->node - (int)((const struct map_address *)other)->node;
}

static bool is_repeated(const struct node_network *network, uint32_t place)
{
    for (uint32_t i = 0; i < place; i++)
        if (text_equal(network->interfaces[i].address, network->interfaces[place].address))
            return true;
    return false;
}

void map_index(struct network_map *map)
{
    find_machines(map);
    for (uint32_t node = 0; node < map->node_count; node++) {
        const struct node_network *network = map->nodes[node].network;
        if (!is_machine(map, node))
            continue;
        map->machine_count++;
        for (uint32_t i = 0; i < network->interface_count; i++) {
            if (is_local(network->interfaces[i].address) || is_repeated(network, i))
                continue;
            map->addresses =
                memory_grow(map->addresses, map->address_count, sizeof *map->addresses);
            map->addresses[map->address_count++] =
                (struct map_address){&network->interfaces[i], node};
        }
    }
    if (map->address_count)
        qsort(map->addresses, map->address_count, sizeof *map->addresses, by_address);
}

/* The place of the first item that is not less than the key. */
static size_t lower_bound(const void *key, const void *items, size_t count, size_t size,
                          int (*compare)(const void *key, const void *item))
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (compare(key, (const char *)items + middle * size) > 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static int by_text_or_after(const void *address, const void *entry)
{
    return by_text(address, entry) >= 0;
}

const struct map_address *map_find(const struct network_map *map, const char *address,
                                   size_t *count)
{
    const size_t size = sizeof *map->addresses;
    const size_t first = lower_bound(address, map->addresses, map->address_count, size, by_text);
    *count =
        lower_bound(address, map->addresses, map->address_count, size, by_text_or_after) - first;
    return *count ? &map->addresses[first] : NULL;
}

bool map_is_shared(const struct network_map *map, const char *address)
{
    size_t count = 0;
    map_find(map, address, &count);
    return count > 1;
}

static bool has_symptom_for(const struct node_network *network, const char *address)
{
    for (uint32_t i = 0; i < network->symptom_count; i++)
        if (text_equal(network->symptoms[i].address, address))
            return true;
    return false;
}

static bool is_on_own_subnet(const struct node_network *network, const char *address)
{
    for (uint32_t i = 0; i < network->interface_count; i++) {
        char subnet[INET6_ADDRSTRLEN + 16];
        snprintf(subnet, sizeof subnet, "%s/%u", network->interfaces[i].address,
                 network->interfaces[i].prefix_length);
        if (is_in(address, subnet))
            return true;
    }
    return false;
}

bool map_may_call(const struct network_map *map, uint32_t from, const struct interface *target)
{
    const struct node_network *caller = map->nodes[from].network;
    size_t owners = 0;
    const struct map_address *owner = map_find(map, target->address, &owners);
    return owners == 1 && owner->node != map->nodes[from].machine &&
           !is_in(target->address, IPV4_LINK_LOCAL) &&
           (target->carries_link || has_symptom_for(caller, target->address) ||
            is_on_own_subnet(caller, target->address));
}

enum { SAMPLE_DISTANCES = 3 };

/* Hosts that are near in the list often share a switch, so some partners are far. */
static void choose_distances(uint32_t count, uint32_t distances[SAMPLE_DISTANCES])
{
    distances[0] = 1;
    distances[1] = count / 7;
    distances[2] = count / 2;
}

bool map_is_sampled(uint32_t from, uint32_t to, uint32_t count)
{
    if (count <= MAP_ALL_PAIRS_LIMIT)
        return from != to;
    uint32_t distances[SAMPLE_DISTANCES];
    choose_distances(count, distances);
    const uint32_t ahead = to > from ? to - from : from - to;
    for (size_t i = 0; i < SAMPLE_DISTANCES; i++)
        if (ahead == distances[i] || ahead == count - distances[i])
            return true;
    return false;
}

static void add_path(struct network_map *map, struct path path)
{
    map->paths = memory_grow(map->paths, map->path_count, sizeof *map->paths);
    map->paths[map->path_count++] = path;
}

/* One address stands for its interface, unless a rank is stuck on another. IPv4 comes first. */
static void add_pair(struct network_map *map, uint32_t from, uint32_t to, bool with_rdma)
{
    const struct node_network *caller = map->nodes[from].network;
    const struct node_network *callee = map->nodes[to].network;
    struct list covered = {0};
    for (uint32_t i = 0; i < callee->interface_count; i++) {
        const struct interface *target = &callee->interfaces[i];
        if ((list_contains(&covered, target->name) && !has_symptom_for(caller, target->address)) ||
            !map_may_call(map, from, target))
            continue;
        add_path(map, (struct path){.from = from, .to = to, .target = target});
        list_add(&covered, target->name);
    }
    if (with_rdma && covered.count > 0 && caller->fabric_ports > 0 && callee->fabric_ports > 0)
        add_path(map, (struct path){.from = from, .to = to});
    list_clear(&covered);
}

/* Is a rank of the one stuck on an address of the other? */
static bool is_suspected(const struct network_map *map, uint32_t from, uint32_t to)
{
    const struct node_network *callee = map->nodes[to].network;
    const struct node_network *caller = map->nodes[from].network;
    for (uint32_t i = 0; caller->symptom_count > 0 && i < callee->interface_count; i++)
        if (has_symptom_for(caller, callee->interfaces[i].address))
            return true;
    return false;
}

void map_plan(struct network_map *map, bool with_rdma)
{
    uint32_t *machines = memory_new(map->node_count, sizeof *machines);
    uint32_t count = 0;
    for (uint32_t node = 0; node < map->node_count; node++)
        if (is_machine(map, node))
            machines[count++] = node;
    for (uint32_t from = 0; from < count; from++)
        for (uint32_t to = 0; to < count; to++)
            if (map_is_sampled(from, to, count) || is_suspected(map, machines[from], machines[to]))
                add_pair(map, machines[from], machines[to], with_rdma);
    free(machines);
}

static int by_pair(const void *one, const void *other)
{
    const struct path *first = one;
    const struct path *second = other;
    return first->from != second->from ? (int)first->from - (int)second->from
                                       : (int)first->to - (int)second->to;
}

const struct path *map_first_path(const struct network_map *map, uint32_t from, uint32_t to)
{
    const struct path key = {.from = from, .to = to};
    const size_t at = lower_bound(&key, map->paths, map->path_count, sizeof key, by_pair);
    return at < map->path_count && by_pair(&key, &map->paths[at]) == 0 ? &map->paths[at] : NULL;
}

const struct path *map_next_path(const struct network_map *map, const struct path *path)
{
    return path + 1 < map->paths + map->path_count && by_pair(path, path + 1) == 0 ? path + 1
                                                                                   : NULL;
}

const char *map_path_name(const struct path *path)
{
    return path->target ? path->target->name : "RDMA";
}

void map_clear(struct network_map *map)
{
    for (uint32_t i = 0; i < map->node_count; i++)
        free(map->nodes[i].network);
    free(map->nodes);
    free(map->addresses);
    free(map->paths);
    *map = (struct network_map){0};
}
