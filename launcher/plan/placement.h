/* Which host each rank runs on. */
#ifndef LAUNCHER_PLAN_PLACEMENT_H
#define LAUNCHER_PLAN_PLACEMENT_H

#include "launcher/plan/plan.h"

/* Fills in the first world's `node_of`, `size` and `universe_size` and its apps' counts. It has
 * one app for each section. Starts afresh on every call. */
int placement_map(struct plan *plan, struct world *world, struct error *error);
/* Fills in a later world's `node_of` and `size`, going on round the slots. */
int placement_map_spawn(struct plan *plan, struct world *world, struct error *error);

#endif
