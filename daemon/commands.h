/* What the daemon does with each message from the launcher. */
#ifndef DAEMON_COMMANDS_H
#define DAEMON_COMMANDS_H

#include "daemon/daemon.h"
#include "daemon/route.h"

/* Opens the link over the route, and tells the launcher that the node is ready. */
void commands_serve(struct daemon *daemon, const struct route *route);

#endif
