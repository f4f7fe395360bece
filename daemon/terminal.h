/* For --pty: the controlling terminal of one rank. */
#pragma once

#include "daemon/daemon.h"

bool terminal_is_for(const struct rank *rank);
/* Makes it the rank's stdin, stdout and stderr. */
int terminal_connect(struct rank *rank, struct spawn *spawn);
void terminal_resize(struct daemon *daemon, struct message *message);
