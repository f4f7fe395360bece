/* Answers PMIx_Query_info: which worlds, process sets and processes the job has. */
#pragma once

#include "pmi/libpmix.h"
#include "pmi/worlds.h"

/* Is WIREUP_PROCESSES needed first? */
bool query_needs_processes(const pmix_query_t *queries, size_t count);
/* `processes` is the data of its answer. `caller` names the world that is meant by default. */
void query_answer(const struct server_worlds *worlds, const char *caller,
                  const pmix_query_t *queries, size_t count, const struct buffer *processes,
                  pmix_info_cbfunc_t give, void *context);
