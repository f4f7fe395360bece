/* Starts this node's ranks of a world.
 *
 * spawn_start holds its caller until the child has executed, so several threads fork at once. They
 * work in short turns. Between turns the loop runs: output flows, and an order to stop is obeyed.
 */
#ifndef DAEMON_LAUNCH_H
#define DAEMON_LAUNCH_H

#include "daemon/daemon.h"

/* Every rank is sooner or later reported as ended, even one that never starts. */
void launch_ranks(struct local_world *local);

#endif
