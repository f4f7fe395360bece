/* Removes what a job leaves on a node. The keeper and the daemon both do it, so that either may
 * be killed. Needs only libc. */
#ifndef DAEMON_LEFTOVERS_H
#define DAEMON_LEFTOVERS_H

#include "transport/orders.h"

#include <sys/types.h>

/* Makes every orphaned descendant our child, even one that has called setsid. */
void leftovers_adopt_orphans(void);
/* Kills and reaps every descendant but the child `spared`, which may be 0. */
void leftovers_kill(pid_t spared);
/* Only the job's own two directories: everything else may be another job's. */
void leftovers_remove_directories(const struct orders *orders);

#endif
