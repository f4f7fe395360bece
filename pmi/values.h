/* Translates between libpmix's values and wire-up requests and answers. */
#pragma once

#include "pmi/callbacks.h"
#include "pmi/libpmix.h"

/* Adds "world" or "world rank" for each. */
void values_name_procs(struct list *names, const pmix_proc_t *procs, size_t count);
/* In seconds; 0 if there is none. */
uint32_t values_timeout(const pmix_info_t *info, size_t count);
struct wireup values_fence(const char *label, const pmix_proc_t *procs, size_t count,
                           uint32_t timeout);
/* The scope of the range that is named, and then all that the caller is in. False for a range that
 * is not served. */
bool values_read_scopes(const pmix_proc_t *caller, uint32_t node, const pmix_info_t *info,
                        size_t count, struct list *scopes);
struct wireup values_publish(const pmix_proc_t *publisher, const pmix_info_t *info, size_t count);
uint32_t values_seconds_to_wait(const pmix_info_t *info, size_t count);
void values_read_log(const pmix_info_t *data, size_t count, struct buffer *text);

void values_give_names(pmix_status_t status, const struct list *pairs, pmix_lookup_cbfunc_t give,
                       void *context);
