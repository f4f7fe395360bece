/* Feeds the launcher's stdin to the one rank that reads it. Credit goes back to the launcher as
 * the rank takes the bytes. */
#ifndef DAEMON_INPUT_H
#define DAEMON_INPUT_H

#include "daemon/daemon.h"

/* Stores the rank's stdin in *fd, if it is the reader. */
int input_connect(struct rank *rank, int *fd);
void input_receive(struct daemon *daemon, struct message *message);

#endif
