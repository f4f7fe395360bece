/* What the launcher does with each message from a daemon. */
#ifndef LAUNCHER_INBOX_H
#define LAUNCHER_INBOX_H

#include "transport/message.h"

void inbox_receive(void *node, struct message *message);

#endif
