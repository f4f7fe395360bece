/* A world is one MPI_COMM_WORLD: its programs and where their ranks run. A job begins with one,
 * and each MPI_Comm_spawn adds another. Every daemon is told of every world. */
#ifndef PMI_WORLD_H
#define PMI_WORLD_H

#include "common/pack.h"

enum { MOST_RANKS = 1 << 20, MOST_RANKS_PER_NODE = 1 << 15 };

/* One program. Its ranks follow those of the app before it. */
struct app {
    uint32_t count;
    struct list argv;
    struct list environment; /* on top of the job's */
    char *directory;
    char *hosts; /* only in a request to spawn: the hosts that it asks for, or empty */
};

struct world {
    uint32_t id;
    char *name; /* unguessable: it is also the PMIx namespace and the PMI key-value space */
    struct app *apps;
    uint32_t app_count;
    uint32_t size;
    uint32_t *node_of;      /* for each rank, an index into node_names */
    struct list node_names; /* of the whole job */
    uint32_t universe_size;
    char *parent; /* the name of the world that spawned it, or empty */
    uint32_t parent_rank;
    struct list preset; /* key, value, key, value, ... from a PMI-1 parent */
};

struct app *world_add_app(struct world *world);
uint32_t world_app_of(const struct world *world, uint32_t rank);

/* The value of PMI_process_mapping, from which MPICH learns which ranks share a node. */
char *world_process_mapping(const struct world *world);

void world_pack(struct buffer *out, const struct world *world);
/* A request to spawn is a world with apps but no ranks yet. */
void world_unpack(struct unpack *in, struct world *world);
void world_clear(struct world *world);

#endif
