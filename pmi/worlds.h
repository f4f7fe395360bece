/* The worlds that the PMIx server knows, and this node's part in each. */
#pragma once

#include "protocol/message.h"

/* This node may have no rank of it. */
struct server_world {
    const struct world *world;
    struct server_rank {
        uint32_t number;
        void *handle;     /* the daemon's */
        const char *cpus; /* a list such as "0-3"; empty if it is not bound */
    } * ranks;            /* in rising order */
    uint32_t rank_count;
    uint32_t first_node_rank; /* ranks of other worlds have the lower ones */
    uint32_t node_size;       /* the ranks of all worlds here, as it starts */
    bool oversubscribed;
    char *directory; /* for its files; NULL if the job has no directory */
};

struct server_worlds {
    uint32_t node;
    const struct server_world **each; /* the first is the job's first */
    size_t count;
};

/* Both return NULL if there is none. */
const struct server_world *worlds_find(const struct server_worlds *worlds, const char *name);
/* The daemon's handle for a local rank. */
void *worlds_find_rank(const struct server_worlds *worlds, const char *name, uint32_t rank);
