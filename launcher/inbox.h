/* What the launcher does with each message from a daemon. */
#ifndef LAUNCHER_INBOX_H
#define LAUNCHER_INBOX_H

#include "transport/message.h"

/* The context is the node. */
void inbox_receive(void *context, struct message *message);

#endif
