/* How the daemon's work ends. When the launcher says that the job is over:
 *
 *   lingering   processes that the ranks left may finish what they were writing
 *   killing     they are killed; any that the kernel does not release is named
 *   draining    the last output is on its way
 *   removing    the private directories are being removed
 *   done        the launcher knows; it will close the link
 *
 * When the launcher or the keeper is lost instead, the ranks are stopped and the loop ends. */
#pragma once

#include "daemon/daemon.h"

/* Watches for the keeper's death and for SIGTERM. */
void shutdown_watch(struct daemon *daemon);
void shutdown_finish(struct daemon *daemon);
/* Takes over `reason`, which goes to the keeper in case it can still reach the launcher. */
void shutdown_abandon(struct daemon *daemon, struct finding *reason);

/* False if the work was abandoned first. */
bool shutdown_has_cleaned_up(void);
