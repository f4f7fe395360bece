/* Keeps track of this node's ranks, signals them, and tells the launcher how each one ended. Every
 * rank leads a process group, so a signal reaches the programs that its wrapper script runs. */
#pragma once

#include "daemon/daemon.h"

/* Fills in local->ranks. None has a process yet. */
void ranks_create(struct local_world *local);
/* The rank is about to be spawned. Returns where the kernel is to store its process id. */
pid_t *ranks_note_starting(struct rank *rank);
/* Spawning is over. It succeeded if the failure's code is 0. */
void ranks_note_start(struct rank *rank, struct spawn_failure failure);
/* If it has not been started, it never will be. */
void ranks_cancel(struct rank *rank);
/* Any signal kills a process that is frozen in MPI_Abort. */
void ranks_signal(struct daemon *daemon, int signal_number);
/* Sends the signal, and SIGKILL after a short grace. These ranks will not be blamed. */
void ranks_stop(struct daemon *daemon, int signal_number);
/* Call when launcher_is_paused changes. Ranks cannot use their grace during a pause, so it starts
 * over afterwards. */
void ranks_note_pause(struct daemon *daemon);
