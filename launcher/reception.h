/* How daemons find the launcher: the orders that lead them here, and who is let in. */
#ifndef LAUNCHER_RECEPTION_H
#define LAUNCHER_RECEPTION_H

#include "launcher/job.h"

/* Writes the job's orders, and listens if any node is to call back. */
int reception_open(struct job *job, struct error *error);

#endif
