/* What the launcher does when it is signalled. */
#ifndef LAUNCHER_SIGNALS_H
#define LAUNCHER_SIGNALS_H

#include "launcher/job.h"

void signals_watch(struct job *job);
/* Lets Ctrl-C and SIGTERM end the process again, once there is nothing left to clean up. */
void signals_restore(void);

#endif
