/* How the daemon's work ends. When the launcher says that the job is over:
 *
 *   lingering   processes that the ranks left may finish what they were writing
 *   draining    they have been killed; the last output is on its way
 *   done        the directories are gone and the launcher knows; it will close the link
 *
 * When the launcher or the keeper is lost instead, the ranks are stopped and the loop ends. */
#ifndef DAEMON_ENDING_H
#define DAEMON_ENDING_H

#include "daemon/daemon.h"

/* Watches for the keeper's death and for SIGTERM. */
void ending_watch(struct daemon *daemon);
void ending_finish(struct daemon *daemon);
/* Takes over `reason`, which goes to the keeper in case it can still reach the launcher. */
void ending_abandon(struct daemon *daemon, struct finding *reason);
/* Call when something that the ending may be waiting for has happened. */
void ending_advance(struct daemon *daemon);

#endif
