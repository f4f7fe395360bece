/* Feeds the launcher's stdin to the one rank that reads it. Credit goes back to the launcher as
 * the rank takes the bytes. What arrives before the rank has started waits for it. */
#pragma once

#include "daemon/daemon.h"

/* Stores the rank's stdin in *fd, if it is the reader. */
int input_connect(struct rank *rank, int *fd);
void input_receive(struct daemon *daemon, struct message *message);

/* Of that rank's stdin; 0 if it is on another node. */
ino_t input_inode(void);
/* Takes over a descriptor that leads to the rank in another way than a pipe. */
void input_feed(struct daemon *daemon, int fd);
