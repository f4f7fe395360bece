/* How to make a Slurm step of one task on each node hold all the GPUs that its job has there. */
#pragma once

#include "common/list.h"

/* Borrows `settings`, which are variables for srun, only for the call. */
typedef void slurm_gpus_callback(void *context, const struct list *settings);

/* May ask Slurm, in the job's `environment`, which must last until it calls back. It does that
 * once, perhaps before it returns. */
void slurm_gpus_find_settings(const struct list *environment, slurm_gpus_callback *done,
                              void *context);
