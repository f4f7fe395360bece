/* Finds out why a rank failed, and tells the launcher. Only failures are examined, so a good
 * launch pays nothing. Ranks that fail alike share one inquiry. */
#ifndef DAEMON_POSTMORTEM_H
#define DAEMON_POSTMORTEM_H

#include "daemon/daemon.h"

/* Sends one MESSAGE_DIAGNOSIS for the rank, now or later. */
void postmortem_examine(struct rank *rank);
/* The same for a rank that has aborted, as an MPI library does that cannot open a plug-in. Its
 * end is then not examined again. */
void postmortem_examine_abort(struct rank *rank);
bool postmortem_is_idle(void);
/* Warns of what the loader only mentions as a rank starts. */
void postmortem_hear_first_words(const struct rank *rank, const char *words);
/* For --debug-dlopen, once the ranks have ended. */
void postmortem_read_dlopen_logs(struct daemon *daemon);

#endif
