/* Connects the wire-up engines in pmi/ to the ranks on one side and the launcher on the other. */
#pragma once

#include "daemon/daemon.h"

void pmi_host_init(struct daemon *daemon);
void pmi_host_add_world(struct local_world *local);
void pmi_host_remove_world(struct local_world *local);
/* Stores the rank's end of a new PMI socket in *fd. */
int pmi_host_connect(struct rank *rank, int *fd);
/* Reads the last request of a rank that has ended, and closes its socket. */
void pmi_host_disconnect(struct rank *rank);
void pmi_host_answer_fetch(struct daemon *daemon, struct message *message);

/* A process that aborts by PMI is frozen with SIGSTOP. MPICH 5 would otherwise return from
 * MPI_Abort to the program, and its peers may crash if it dies at once. This signals that process
 * alone, so that a wrapper script around it can end by itself and flush its output. */
void pmi_host_signal_frozen(const struct rank *rank, int signal_number);
