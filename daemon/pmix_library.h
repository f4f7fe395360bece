/* Chooses the libpmix for this node, and explains it if there is none. Both may block. */
#pragma once

#include "daemon/daemon.h"

/* The files to try, in order. */
struct list pmix_library_list(struct daemon *daemon);
/* Why PMIx cannot be served. `reason` is the server's. */
struct finding *pmix_library_explain(const struct daemon *daemon, const char *reason);
