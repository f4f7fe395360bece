/* Where the ranks' output goes, and minirun's own words while the job runs.
 *
 * A daemon may send only as much as it has credit for, and gets its credit back when the bytes
 * have been written. So a slow reader slows the ranks, and memory stays bounded. */
#ifndef LAUNCHER_CONSOLE_CONSOLE_H
#define LAUNCHER_CONSOLE_CONSOLE_H

#include "launcher/roster.h"
#include "transport/start.h"

void console_open(struct job *job);
/* Fills in what daemons need to know of it. */
void console_describe(struct start *start);
/* Creates the world's output files, if it is to have any. */
int console_add_world(struct roster *roster, struct error *error);
void console_receive(struct node *node, struct message *message);
/* Keeps nobody waiting for the rest of the node's unfinished lines. */
void console_forget_node(const struct node *node);
/* Text for stderr, which starts on a line of its own. */
void console_say(const char *text);

bool console_is_idle(void);
/* Has it waited for a reader since the last call? */
bool console_was_busy(void);
/* From now on, a reader that keeps us waiting for long loses what it has not read. */
void console_lose_patience(void);
void console_discard(void);
/* Like console_say, for when the loop has ended. It waits for the reader. */
void console_say_last(const char *text);

#endif
