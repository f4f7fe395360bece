/* Puts the daemon's death into words. */
#ifndef DAEMON_KEEPER_EXPLAIN_H
#define DAEMON_KEEPER_EXPLAIN_H

#include "daemon/keeper/watch.h"

/* NULL if the daemon ended as it should, or if nobody is left to tell. */
struct finding *explain_daemon_end(const struct daemon_end *end, const struct list *environment);
/* The warning for a daemon that runs without the forwarded loader variables. */
struct finding *explain_dropped_variables(const struct finding *failure_with_them);

#endif
