/* The launcher's part in RDMA: its end of the bridge, and what broken verbs mean for the ranks. */
#ifndef LAUNCHER_VERBS_H
#define LAUNCHER_VERBS_H

#include "launcher/job.h"

/* Called once, before any node starts, if the orders allow RDMA. Opens the door to RDMA and sets
 * orders.rdma_port, or takes RDMA out of orders.transports and notes why. Takes 3 s at most. */
void verbs_listen(struct job *job, void (*finished)(struct job *job));
/* Called once every node is ready. If one of them has proof that verbs is broken, adds variables to
 * late_environment that keep MPI libraries away from it, and notes that. */
void verbs_steer(struct job *job);
/* Ends the bridge, and waits for it. */
void verbs_close(void);

#endif
