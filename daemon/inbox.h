/* What the daemon does with each message from the launcher. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/route.h"

/* Opens the link over the route, and tells the launcher that the node is ready. */
void inbox_open(struct daemon *daemon, const struct route *route);
