/* Starts this node's ranks, signals them, and tells the launcher how each one ended. Every rank
 * leads a process group, so a signal reaches the programs that its wrapper script runs. */
#ifndef DAEMON_RANKS_H
#define DAEMON_RANKS_H

#include "daemon/daemon.h"

void ranks_start(struct local_world *local);
void ranks_signal(struct daemon *daemon, int signal_number);
/* For a rank that has aborted by PMI. MPICH 5 would return from MPI_Abort to the program, but its
 * peers may crash if it dies now. So it stands still, and the next signal for it kills it. */
void ranks_freeze(struct rank *rank);
/* Sends the signal, and SIGKILL after a short grace. These ranks will not be blamed. */
void ranks_stop(struct daemon *daemon, int signal_number);
/* Visits every rank of every world. */
void ranks_for_each(struct daemon *daemon, void (*visit)(struct rank *rank, void *context),
                    void *context);

#endif
