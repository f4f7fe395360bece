/* A rank's environment: the job's, its program's own, and the variables by which MPI libraries
 * and wrapper scripts learn who they are. */
#ifndef DAEMON_RANK_ENVIRONMENT_H
#define DAEMON_RANK_ENVIRONMENT_H

#include "daemon/daemon.h"

enum { RANK_PMI_FD = 3 };

#define DLOPEN_LOG_NAME "dlopen"

/* What all ranks of a program share; enough to find it and its libraries. */
struct list rank_environment_base(const struct local_world *local, const struct app *app);
/* Returns NULL, or why the rank cannot be led to the PMIx server. */
struct finding *rank_environment_build(const struct rank *rank, struct list *environment);

#endif
