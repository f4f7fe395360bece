/* A world is one MPI_COMM_WORLD: its programs and where their ranks run. A job begins with one,
 * and each MPI_Comm_spawn adds another. Every daemon is told of every world, and forgets a
 * spawned one when it has ended. */
#pragma once

#include "common/pack.h"

enum { MOST_RANKS = 1 << 20, MOST_RANKS_PER_NODE = 1 << 15 };

/* One program. Its ranks follow those of the app before it. */
struct app {
    uint32_t count;
    struct list argv;
    struct list environment; /* on top of the job's */
    char *directory;
    struct list hints; /* key=value: the info keys of a spawn, and HINT_PROCESS_SET */
};

#define HINT_PROCESS_SET "pset"
#define HINT_SEARCH_PATH "path"
#define HINT_REQUIRED "required " /* before a copy of a hint that the spawn cannot do without */
/* Run beside these: a line for each "world" or "world rank". So many on each node, or for each. */
#define HINT_BESIDE "colocate"
#define HINT_BESIDE_PER_NODE "colocate_per_node"
#define HINT_BESIDE_PER_RANK "colocate_per_rank"

/* How its ranks were placed, in the words of --map-by, --rank-by and --bind-to. */
enum { POLICY_MAPPING, POLICY_RANKING, POLICY_BINDING, POLICY_COUNT };

struct world {
    uint32_t id;
    char *name; /* unguessable: it is also the PMIx namespace and the PMI key-value space */
    struct app *apps;
    uint32_t app_count;
    uint32_t size;
    uint32_t *node_of;      /* for each rank, an index into node_names */
    struct list node_names; /* of the whole job */
    uint32_t universe_size;
    uint32_t first_global_rank; /* earlier worlds have had so many ranks */
    struct list policy;         /* POLICY_COUNT words, once it is placed */
    char *parent;               /* the name of the world that spawned it, or empty */
    uint32_t parent_rank;
    struct list preset; /* key, value, key, value, ... from a PMI-1 parent */
};

struct app *world_add_app(struct world *world);
uint32_t world_app_of(const struct world *world, uint32_t rank);
/* NULL if it has none. */
const char *world_hint(const struct app *app, const char *key);

/* The value of PMI_process_mapping, from which MPICH learns which ranks share a node. */
char *world_process_mapping(const struct world *world);

void world_pack(struct buffer *out, const struct world *world);
/* A request to spawn is a world with apps but no ranks yet. */
void world_unpack(struct unpack *in, struct world *world);
void world_clear(struct world *world);
