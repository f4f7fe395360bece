/* Connects the daemon to the tools in network/: it watches the ranks for signs that they cannot
 * talk, and answers the launcher's questions about the network. */
#pragma once

#include "daemon/daemon.h"

/* Starts to watch, if the job has other nodes. Returns why the ranks cannot start, or NULL. */
struct finding *network_host_prepare(const struct local_world *local);
/* Adds the variables for --mpi-iface that the user's `environment` leaves open. */
void network_host_add_variables(const struct local_world *local, const struct list *environment,
                                struct list *variables);

void network_host_describe(struct daemon *daemon, struct message *message);
void network_host_listen(struct daemon *daemon, struct message *message);
void network_host_probe(struct daemon *daemon, struct message *message);
