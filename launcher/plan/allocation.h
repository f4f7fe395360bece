/* The hosts and slots that a batch system has given the job. */
#pragma once

#include "launcher/plan/host_list.h"

enum batch_system { BATCH_NONE, BATCH_PBS, BATCH_SLURM, BATCH_GRID_ENGINE, BATCH_LSF };

const char *allocation_system_name(enum batch_system system);
/* Adds the hosts in the system's own order: for PBS, one entry for each line of the node file. */
int allocation_read(const struct list *environment, enum batch_system *system,
                    struct host_list *hosts, struct error *error);
