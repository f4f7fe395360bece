/* The names of messages, as docs/protocol.md has them. */
#pragma once

#include "protocol/message.h"

const char *message_name(enum message_type type);
