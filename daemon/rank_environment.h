/* A rank's environment: the job's, its program's own, and the variables by which MPI libraries
 * and wrapper scripts learn who they are. */
#pragma once

#include "daemon/daemon.h"

enum { RANK_PMI_FD = 3 };

#define DLOPEN_LOG_NAME "dlopen"

/* What all ranks of a program share; enough to find it and its libraries. */
struct list rank_environment_base(const struct local_world *local, const struct app *app,
                                  const char *directory);
/* Returns NULL, or why the PMIx server is not available to the rank. */
struct finding *rank_environment_build(const struct rank *rank, struct list *environment);
