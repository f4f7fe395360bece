/* Starts this node's ranks of a world. It looks up each app's program, and then spawns a few ranks
 * at a time. Both are blocking calls (blocking.h), so the loop runs meanwhile. */
#pragma once

#include "daemon/daemon.h"

/* Every rank is sooner or later reported as ended, even one that never starts. */
void launch_ranks(struct local_world *local);
