/* Work that is done ahead of time only for the jobs that will gain from it. Every such choice is
 * made here, from the libraries that a program names. That is a hint and no more: a script that
 * runs an MPI program starts a little later, but still works. */
#pragma once

#include "daemon/daemon.h"

/* Both return NULL, or why the PMIx server cannot start.  The programs have been looked up. */
struct finding *prewarm_before_ranks(struct local_world *local);
struct finding *prewarm_after_ranks(struct local_world *local);
