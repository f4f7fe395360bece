/* Makes this node a member of the tree that relays large broadcasts. */
#pragma once

#include "daemon/daemon.h"

/* MESSAGE_RELAY_LISTEN, MESSAGE_RELAY_JOIN, and then MESSAGE_PARCEL or MESSAGE_CHUNK. */
void relay_host_listen(struct daemon *daemon, struct message *message);
void relay_host_join(struct daemon *daemon, struct message *message);
void relay_host_receive(struct daemon *daemon, struct message *message);
