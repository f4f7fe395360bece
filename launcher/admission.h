/* How daemons find the launcher: the bootstrap that leads them here, and who is let in. */
#pragma once

#include "launcher/state/job.h"

/* Writes the job's bootstrap, and listens by TCP if any node is to call back. */
int admission_open(struct job *job, struct error *error);
/* Listens by RDMA too, or takes RDMA out of the bootstrap and notes why. Then it calls back. */
void admission_add_rdma(loop_callback *done, void *context);
void admission_close(void);
