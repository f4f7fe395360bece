/* Tells this node's ranks that another has died, each in its library's way. */
#pragma once

#include "daemon/daemon.h"

void deaths_receive(struct daemon *daemon, struct message *message);
