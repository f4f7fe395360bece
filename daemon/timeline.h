/* For --trace-file: bars that are timed on this node. Without that option these do nothing. */
#pragma once

#include "daemon/daemon.h"

/* From `began`, by clock_now, until now. */
void timeline_add_for_node(const struct daemon *daemon, const char *name, double began);
void timeline_add_for_rank(const struct rank *rank, const char *name, double began);
/* For the node, and for each of its ranks that PMIx has in it. `fence` has the words of the
 * request. */
void timeline_add_fence(struct daemon *daemon, const struct list *fence, double began);
