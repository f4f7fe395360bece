/* Forwards the ranks' stdout and stderr. Each stream of each rank has a pipe of its own; lines are
 * merged (common/merge.h) and sent as far as the launcher's credit allows. Without credit nothing
 * is read, so a slow reader slows the ranks and no memory fills up. */
#ifndef DAEMON_OUTPUT_H
#define DAEMON_OUTPUT_H

#include "daemon/daemon.h"

void output_prepare(const struct local_world *local);
/* Stores the rank's end of a new pipe or terminal in *fd. */
int output_connect(struct rank *rank, enum stream stream, int *fd);
/* Adds a line to the rank's stderr on its behalf. */
void output_add_error(struct rank *rank, const char *text);
void output_receive_credit(struct daemon *daemon, struct message *message);

/* Reads what is in the pipe now, credit or not. */
void output_read_waiting(struct rank_output *stream);
/* From now on an empty pipe counts as a closed one. */
void output_read_to_end(struct daemon *daemon);
bool output_is_closed(void);
bool output_is_sent(void);

#endif
