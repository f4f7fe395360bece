/* The starters, and which of them starts which node. launcher/state/node.h says what one is. */
#pragma once

#include "launcher/state/node.h"

extern const struct starter starter_local;
extern const struct starter starter_ssh;
extern const struct starter starter_ship;
extern const struct starter starter_slurm;
extern const struct starter starter_tm;
extern const struct starter starter_grid_engine;
extern const struct starter starter_lsf;

const struct starter *starter_choose(const struct job *job, const struct host *host);
/* Starters look for ssh, srun or an agent in the loop. This does so first on a thread, and runs the
 * loop meanwhile, so that a PATH that hangs costs an error and not the signals and the time limit.
 */
int starter_try_path(const struct job *job, struct error *error);
/* Starts as many of the queued nodes as their starters allow. Returns true if it has stopped early
 * so that the loop can run. */
bool starter_start_queued(struct job *job);
