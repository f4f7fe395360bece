/* Forwards the ranks' stdout and stderr. Each stream of each rank has a pipe of its own; lines are
 * merged (common/merge.h) and sent as far as the launcher's credit allows. Without credit nothing
 * is read, so a slow reader slows the ranks and no memory fills up. */
#pragma once

#include "daemon/daemon.h"

void output_prepare(const struct local_world *local);
/* Stores the rank's end of a new pipe or terminal in *fd. */
int output_connect(struct rank *rank, enum stream stream, int *fd);
/* Takes over our end of something else that the rank writes to. */
struct rank_output *output_watch(struct rank *rank, enum stream stream, int fd);
/* Adds a line to the rank's stderr on its behalf. */
void output_add_error(struct rank *rank, const char *text);
void output_receive_credit(struct daemon *daemon, struct message *message);

/* Reads what is in the pipe now, credit or not. */
void output_read_waiting(struct rank_output *stream);
/* Once the job is over. Of the pipes that had to wait for credit since the last call, takes the one
 * that has given the fewest bytes since the first call, and returns that count; or UINT64_MAX. */
uint64_t output_least_held_up(struct daemon *daemon);
/* From now on an empty pipe counts as a closed one. */
void output_read_to_end(struct daemon *daemon);
/* Has anything been read since the last call? */
bool output_has_flowed(void);
bool output_is_closed(void);
bool output_is_sent(void);
/* Are its pipes closed, and all that they gave sent? */
bool output_has_ended(const struct rank *rank);
/* Only once it has. */
void output_clear(struct rank *rank);
