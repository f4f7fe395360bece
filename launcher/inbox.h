/* What the launcher does with each message from a daemon. */
#pragma once

#include "protocol/message.h"

/* The context is the node. */
void inbox_receive(void *context, struct message *message);
