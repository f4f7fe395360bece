/* What libpmix asks of the daemon. Upcalls arrive on libpmix's thread, where nothing may block and
 * no callback may be completed, so each copies what it needs and continues in the loop. */
#pragma once

#include "pmi/callbacks.h"
#include "pmi/libpmix.h"
#include "pmi/worlds.h"

pmix_server_module_t *upcalls_module(const struct pmi_callbacks *callbacks,
                                     const struct server_worlds *worlds);
/* Takes a local rank's committed data out of libpmix. */
void upcalls_fetch(const char *world_name, uint32_t rank, wireup_answered *answered, void *context);
void upcalls_answer_abort(const void *rank);
/* Ends the waits for ranks of the world that never committed, before libpmix forgets them. */
void upcalls_refuse_fetches(const char *world_name);
