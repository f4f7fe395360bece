/* --pty: joins the user's terminal to that of one rank. Without that option these do nothing. */
#pragma once

#include "launcher/state/rank_table.h"

int terminal_check(const struct job *job, struct error *error);
/* Call whenever anything has happened. The terminal is raw for as long as the rank has it, and
 * failures are told at once meanwhile. */
void terminal_advance(struct job *job);
/* Does the rank run, and has nobody interrupted the job? */
bool terminal_is_in_use(const struct job *job);
/* Looks at what the user has typed for the keys that end the job. */
void terminal_watch_keys(struct job *job, const struct buffer *typed);
/* Until the next terminal_advance. */
void terminal_restore(void);
