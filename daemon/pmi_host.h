/* Connects the wire-up engines in pmi/ to the ranks on one side and the launcher on the other. */
#ifndef DAEMON_PMI_HOST_H
#define DAEMON_PMI_HOST_H

#include "daemon/daemon.h"

void pmi_host_init(struct daemon *daemon);
void pmi_host_add_world(struct local_world *local);
/* Stores the rank's end of a new PMI socket in *fd. */
int pmi_host_connect(struct rank *rank, int *fd);
/* Hears the last words of a rank that has ended, and closes its socket. */
void pmi_host_disconnect(struct rank *rank);
void pmi_host_answer_fetch(struct daemon *daemon, struct message *message);

#endif
