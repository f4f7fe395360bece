/* Puts a failed rank's end into words, with what its stderr, its stack and its node tell. */
#pragma once

#include "daemon/daemon.h"

/* What the wait status or the abort alone says. */
struct finding *rank_end_describe(const struct rank *rank);
/* Adds the reason, the cause and the advice to that, once rank->failure_stack is ready. `said` is
 * the end of its stderr. Returns whether it was an error that the MPI library treats as fatal. */
bool rank_end_explain(const struct rank *rank, const char *said, struct finding *ending);
