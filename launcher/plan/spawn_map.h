/* Maps a spawned world's ranks to the job's hosts. */
#pragma once

#include "launcher/plan/plan.h"

/* The number of each rank's host, with spaces between them. It overrides the other keys. */
#define HINT_RANK_HOSTS "rank_hosts"

/* Fills in `node_of` and `size`. Its ranks follow those that still run. */
int spawn_map_world(struct plan *plan, struct world *world, uint32_t parent_host,
                    struct error *error);
/* Reads the info keys `map_by` and `ppr`. Returns false, and leaves the policy as it was, if they
 * ask for more than a spawn can have. */
bool spawn_map_read_policy(const struct app *app, struct policy *policy);
