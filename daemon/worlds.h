/* Adds worlds as the launcher describes them, and retires those that it says have ended. */
#pragma once

#include "daemon/daemon.h"

void worlds_receive_world(struct daemon *daemon, struct message *message);
/* It concerns the world that was described last. */
void worlds_receive_start(struct daemon *daemon, struct message *message);
/* Answers once the world is gone: its memory, its PMIx namespace and its files. */
void worlds_receive_retire(struct daemon *daemon, struct message *message);
