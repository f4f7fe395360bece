/* Finds out why a rank failed, and tells the launcher. Only failures are examined, so a good
 * launch pays nothing. Ranks that fail alike share one diagnosis. */
#pragma once

#include "daemon/daemon.h"

/* Sends one MESSAGE_DIAGNOSIS for the rank, now or later. */
void rank_diagnosis_examine(struct rank *rank);
/* The same for a rank that has aborted, as an MPI library does that cannot open a plug-in. Its
 * end is then not examined again. It must stay in its abort until `release` is called. */
void rank_diagnosis_examine_abort(struct rank *rank, int code, const char *text,
                                  rank_release *release);
/* The end of its stderr, with what still waits in the pipe. Allocated. */
char *rank_diagnosis_read_stderr(struct rank *rank);
bool rank_diagnosis_is_idle(void);

/* For --debug-dlopen, once the ranks have ended. */
void rank_diagnosis_read_dlopen_logs(struct daemon *daemon);
