/* MPI_Comm_spawn: a rank asks for another world, which may need nodes that have not started. */
#pragma once

#include "launcher/ship/ship.h"
#include "launcher/world_start.h"

struct world_spawn;

struct world_spawn *world_spawn_create(struct job *job);
void world_spawn_request(struct world_spawn *spawn, struct requester requester,
                         const struct wireup *wireup);
/* Starts the worlds whose nodes are now ready. `ship` may be NULL. */
void world_spawn_advance(struct world_spawn *spawn, const struct world_start *common,
                         struct ship *ship);
