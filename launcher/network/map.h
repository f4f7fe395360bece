/* What is known of the network between a job's nodes: their addresses, the paths that are to be
 * probed, and the results. This file, result.h and advice.h only compute. */
#pragma once

#include "protocol/peer.h"

/* Up to so many nodes, every pair is probed. */
enum { MAP_ALL_PAIRS_LIMIT = 64 };

struct map_node {
    const char *name;
    struct node_network *network; /* NULL if it has not answered. The map owns it */
    uint32_t machine;             /* the first node that is the same machine; usually itself */
};

struct map_address {
    const struct interface *interface;
    uint32_t node;
};

/* One way for one node to call another. */
struct path {
    uint32_t from;
    uint32_t to;
    const struct interface *target; /* of `to`; NULL for RDMA */
    uint32_t port;
    struct peer_result result;

    /* Set by path_fault_classify */
    const struct path *cause; /* itself, or a path in the other direction that explains it */
    bool pair_fails;          /* `from` has no way at all to reach `to` */
};

struct network_map {
    struct map_node *nodes;
    uint32_t node_count;
    struct map_address *addresses; /* sorted, with each machine once */
    size_t address_count;
    uint32_t machine_count;
    struct path *paths; /* sorted by `from`, then by `to` */
    size_t path_count;
};

/* Call once the nodes are filled in. Finds the machines and sorts their addresses. */
void map_index(struct network_map *map);
/* The first entry for that address, and in *count how many machines report it; or NULL. */
const struct map_address *map_find(const struct network_map *map, const char *address,
                                   size_t *count);
/* Do several machines report it? Loopback and IPv6 link-local addresses do not count. */
bool map_is_shared(const struct network_map *map, const char *address);
bool map_may_call(const struct network_map *map, uint32_t from, const struct interface *target);

/* Does the machine at place `from` call the one at place `to`, of `count`? */
bool map_is_sampled(uint32_t from, uint32_t to, uint32_t count);
/* Adds the paths for the sampled pairs, and for every pair that a symptom points to. */
void map_plan(struct network_map *map, bool with_rdma);
/* The first of the paths between them, or NULL. */
const struct path *map_first_path(const struct network_map *map, uint32_t from, uint32_t to);
/* The next path of the same pair, or NULL. */
const struct path *map_next_path(const struct network_map *map, const struct path *path);
/* The name of its interface, or "RDMA". */
const char *map_path_name(const struct path *path);

void map_clear(struct network_map *map);
