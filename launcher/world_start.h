/* Has the nodes start a world's ranks. */
#pragma once

#include "launcher/state/rank_table.h"

/* What all the job's worlds start with. */
struct world_start {
    struct job *job;
    char name_stem[17]; /* unguessable. Open MPI takes worlds that share it to be one job */
    uint64_t limits[START_LIMIT_COUNT];
    struct list environment;   /* for ranks, decided once the nodes are known */
    struct list defaults;      /* the same, for variables that are not set */
    struct list *gpu_settings; /* for each node, those of its first world's ranks; or NULL */
};

/* Call it before the launcher raises its own limits: the ranks are to get the user's. */
void world_start_init(struct world_start *common, struct job *job);
/* Places the first world, once every node is ready, and starts to create its output files. On
 * failure it dooms the job and returns NULL. */
struct rank_table *world_start_place_first(struct world_start *common);
void world_start_first(const struct world_start *common, struct rank_table *table);
/* Both steps, for a later world. Takes over the placement. */
struct rank_table *world_start(const struct world_start *common, struct placement *placement);
