/* Signals this node's ranks, and tells the launcher how each one ended. Every rank
 * leads a process group, so a signal reaches the programs that its wrapper script runs. */
#ifndef DAEMON_RANKS_H
#define DAEMON_RANKS_H

#include "daemon/daemon.h"

/* The rank has been forked, or has no pid because that failed. */
void ranks_note_start(struct rank *rank);
/* If it has not been started, it never will be. */
void ranks_cancel(struct rank *rank);
void ranks_signal(struct daemon *daemon, int signal_number);
/* For a rank that has aborted by PMI. MPICH 5 would return from MPI_Abort to the program, but its
 * peers may crash if it dies now. So that process stands still, and the next signal for the rank
 * kills it. A wrapper around it may then end by itself, with its pipes drained, until SIGKILL. */
void ranks_freeze(struct rank *rank);
/* Sends the signal, and SIGKILL after a short grace. These ranks will not be blamed. */
void ranks_stop(struct daemon *daemon, int signal_number);
/* Visits every rank of every world. */
void ranks_for_each(struct daemon *daemon, void (*visit)(struct rank *rank, void *context),
                    void *context);

#endif
