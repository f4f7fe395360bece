/* A pair has a direction, because a firewall has one, and a job needs both. It fails only if every
 * path was tried and failed, and no fabric that could not be tried might serve it. */
#include "launcher/network/path_fault.h"

#include "common/memory.h"
#include "common/text.h"
#include "protocol/timeouts.h"

#include <stdlib.h>
#include <sys/param.h>

bool path_fault_exists(const struct path *path)
{
    return path->result.outcome > PEER_WORKS;
}

static bool has_same_interface(const struct path *one, const struct path *other)
{
    return text_equal(map_path_name(one), map_path_name(other));
}

/* A node that has no route back cannot answer, which looks like a firewall to the caller. */
static const struct path *find_cause(const struct network_map *map, const struct path *path)
{
    for (const struct path *back = map_first_path(map, path->to, path->from);
         back && path->result.outcome == PEER_DROPPED; back = map_next_path(map, back))
        if (has_same_interface(path, back) &&
            (back->result.outcome == PEER_NO_ROUTE || back->result.outcome == PEER_DEAD_END))
            return back;
    return path;
}

static bool does_pair_fail(const struct network_map *map, uint32_t from, uint32_t to)
{
    /* RDMA is tried on one port only. */
    uint32_t untried_ports =
        MIN(map->nodes[from].network->fabric_ports, map->nodes[to].network->fabric_ports);
    for (const struct path *path = map_first_path(map, from, to); path;
         path = map_next_path(map, path)) {
        if (!path_fault_exists(path))
            return false;
        untried_ports -= !path->target;
    }
    return untried_ports == 0;
}

void path_fault_classify(struct network_map *map)
{
    for (struct path *path = map->paths; path < map->paths + map->path_count; path++) {
        path->cause = find_cause(map, path);
        path->pair_fails = does_pair_fail(map, path->from, path->to);
    }
}

bool path_fault_is_alike(const struct path *one, const struct path *other)
{
    return one->cause->result.outcome == other->cause->result.outcome &&
           one->pair_fails == other->pair_fails && has_same_interface(one, other);
}

/* Pairs that fail are blamed together, whatever their faults. Lesser faults are blamed for each
 * interface by itself. */
enum bearing { BEARING_NONE, BEARING_SOUND, BEARING_FAILED };

static enum bearing bearing_of(const struct path *path, const struct path *fault)
{
    if (path->result.outcome == PEER_UNTESTED)
        return BEARING_NONE;
    if (fault->pair_fails)
        return path->pair_fails ? BEARING_FAILED : BEARING_SOUND;
    if (path->pair_fails || !has_same_interface(path, fault))
        return BEARING_NONE;
    return path_fault_exists(path) ? BEARING_FAILED : BEARING_SOUND;
}

static bool is_unexplained(const struct path *path, const struct path *fault, const bool *blamed)
{
    return bearing_of(path, fault) == BEARING_FAILED && !blamed[path->from] && !blamed[path->to];
}

/* Blames the one node that all unexplained failures have in common, if there is just one. */
static void blame_common_node(const struct network_map *map, const struct path *fault, bool *blamed)
{
    const struct path *first = NULL;
    bool caller_is_common = true;
    bool callee_is_common = true;
    for (const struct path *path = map->paths; path < map->paths + map->path_count; path++) {
        if (!is_unexplained(path, fault, blamed))
            continue;
        first = first ? first : path;
        caller_is_common &= path->from == first->from || path->to == first->from;
        callee_is_common &= path->from == first->to || path->to == first->to;
    }
    if (first && caller_is_common != callee_is_common)
        blamed[caller_is_common ? first->from : first->to] = true;
}

/* Blames the nodes that nobody reaches. */
static void blame_unreachable_nodes(const struct network_map *map, const struct path *fault,
                                    bool *blamed)
{
    bool *is_reached = memory_new(map->node_count, sizeof *is_reached);
    bool *is_missed = memory_new(map->node_count, sizeof *is_missed);
    for (const struct path *path = map->paths; path < map->paths + map->path_count; path++) {
        is_reached[path->to] |= bearing_of(path, fault) == BEARING_SOUND;
        is_missed[path->to] |= is_unexplained(path, fault, blamed);
    }
    for (uint32_t i = 0; i < map->node_count; i++)
        blamed[i] |= is_missed[i] && !is_reached[i];
    free(is_missed);
    free(is_reached);
}

bool *path_fault_blame(const struct network_map *map, const struct path *fault)
{
    bool *explains = memory_new(map->node_count, sizeof *explains);
    blame_common_node(map, fault, explains);
    blame_unreachable_nodes(map, fault, explains);
    blame_common_node(map, fault, explains);

    bool *blamed = memory_new(map->node_count, sizeof *blamed);
    for (const struct path *path = map->paths; path < map->paths + map->path_count; path++) {
        const bool takes_both = is_unexplained(path, fault, explains);
        blamed[path->from] |= takes_both || explains[path->from];
        blamed[path->to] |= takes_both || explains[path->to];
    }
    free(explains);
    return blamed;
}

static bool has_own_address_on(const struct network_map *map, const struct node_network *network,
                               const char *name)
{
    bool found = false;
    for (uint32_t i = 0; i < network->interface_count; i++) {
        if (!text_equal(network->interfaces[i].name, name))
            continue;
        if (map_is_shared(map, network->interfaces[i].address))
            return false;
        found = true;
    }
    return found;
}

/* How many of its paths work. It is -1 if one has failed, or if some pair has none. */
static int64_t rate_interface(const struct network_map *map, const char *name)
{
    for (uint32_t i = 0; i < map->node_count; i++)
        if (map->nodes[i].network && !has_own_address_on(map, map->nodes[i].network, name))
            return -1;
    int64_t working = 0;
    bool pair_has_it = false;
    for (const struct path *path = map->paths; path < map->paths + map->path_count; path++) {
        const bool is_on_it = path->target && text_equal(path->target->name, name);
        const bool ends_pair = !map_next_path(map, path);
        pair_has_it |= is_on_it;
        if ((is_on_it && path_fault_exists(path)) || (ends_pair && !pair_has_it))
            return -1;
        pair_has_it &= !ends_pair;
        working += is_on_it && path->result.outcome == PEER_WORKS;
    }
    return working;
}

const char *path_fault_best_interface(const struct network_map *map)
{
    if (map->path_count == 0)
        return NULL;
    const struct node_network *network = map->nodes[map->paths[0].to].network;
    const char *best = NULL;
    int64_t best_rating = -1;
    for (uint32_t i = 0; i < network->interface_count; i++) {
        const int64_t rating = rate_interface(map, network->interfaces[i].name);
        if (rating > best_rating) {
            best = network->interfaces[i].name;
            best_rating = rating;
        }
    }
    return best;
}

static bool owns(const struct node_network *network, const char *address)
{
    for (uint32_t i = 0; i < network->interface_count; i++)
        if (text_equal(network->interfaces[i].address, address))
            return true;
    return false;
}

/* A rank that reaches the wrong process has most likely called an address that is its own too. */
static const struct map_address *find_own_shared_address(const struct network_map *map,
                                                         const struct node_network *network)
{
    size_t count = 0;
    for (uint32_t i = 0; i < network->interface_count; i++)
        if (map_is_shared(map, network->interfaces[i].address))
            return map_find(map, network->interfaces[i].address, &count);
    return NULL;
}

static bool is_ready(const struct node_network *network, uint32_t port)
{
    for (uint32_t i = 0; i < network->ready_port_count; i++)
        if (network->ready_ports[i] == port)
            return true;
    return false;
}

static struct suspect examine(const struct network_map *map, uint32_t node,
                              const struct symptom *symptom)
{
    const struct node_network *network = map->nodes[node].network;
    struct suspect suspect = {.symptom = symptom, .node = node};
    if (symptom->kind == SYMPTOM_WRONG_PROCESS) {
        suspect.target = find_own_shared_address(map, network);
        suspect.is_confirmed = suspect.target;
        return suspect;
    }
    size_t owners = 0;
    suspect.target = map_find(map, symptom->address, &owners);
    const bool is_own = owns(network, symptom->address);
    const bool counts = symptom->kind == SYMPTOM_CANNOT_CONNECT
                            ? owners > is_own
                            : owners > 0 && !is_own && symptom->seconds >= STUCK_SOCKET_TIME;
    if (!counts)
        return (struct suspect){0};
    suspect.is_confirmed = owners > 1;
    for (const struct path *path =
             map_first_path(map, map->nodes[node].machine, suspect.target->node);
         path && owners == 1; path = map_next_path(map, path)) {
        if (path->target != suspect.target->interface)
            continue;
        suspect.path = path;
        /* A connection begins with small packets. */
        suspect.is_confirmed =
            path_fault_exists(path) &&
            (path->result.outcome != PEER_LARGE_LOST || symptom->kind == SYMPTOM_RETRANSMITTING);
        suspect.is_filtered = symptom->kind == SYMPTOM_UNANSWERED &&
                              path->result.outcome == PEER_WORKS &&
                              is_ready(map->nodes[path->to].network, symptom->port);
    }
    return suspect;
}

struct suspect path_fault_find_suspect(const struct network_map *map)
{
    struct suspect best = {0};
    for (uint32_t node = 0; node < map->node_count; node++) {
        const struct node_network *network = map->nodes[node].network;
        for (uint32_t i = 0; network && i < network->symptom_count; i++) {
            const struct suspect suspect = examine(map, node, &network->symptoms[i]);
            if (suspect.is_confirmed)
                return suspect;
            if (!best.symptom || suspect.is_filtered > best.is_filtered)
                best = suspect;
        }
    }
    return best;
}
