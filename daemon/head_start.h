/* Work that is done ahead of time only for the jobs that will gain from it. Every such choice is
 * made here, from the libraries that a program names. That is a hint and no more: a script that
 * runs an MPI program gets no head start, and works all the same. */
#ifndef DAEMON_HEAD_START_H
#define DAEMON_HEAD_START_H

#include "daemon/daemon.h"

/* Both return NULL, or why the PMIx server cannot start. The first also sets rank->links_mpi. */
struct finding *head_start_before_ranks(struct local_world *local);
struct finding *head_start_after_ranks(struct local_world *local);
void head_start_add_variables(const struct rank *rank, struct list *defaults);

#endif
