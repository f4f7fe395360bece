/* Translates between libpmix's values and wire-up requests and answers. */
#ifndef PMI_VALUES_H
#define PMI_VALUES_H

#include "pmi/wireup.h"

#include <pmix.h>

struct wireup values_fence(const char *label, const pmix_proc_t *procs, size_t count);
struct wireup values_publish(const pmix_proc_t *publisher, const pmix_info_t *info, size_t count);
struct wireup values_spawn(const pmix_proc_t *parent, const pmix_info_t *info, size_t info_count,
                           const pmix_app_t *apps, size_t count);
uint32_t values_seconds_to_wait(const pmix_info_t *info, size_t count);
void values_read_log(const pmix_info_t *data, size_t count, struct buffer *text);

void values_give_names(pmix_status_t status, const struct list *pairs, pmix_lookup_cbfunc_t give,
                       void *context);
void values_give_group(pmix_status_t status, const struct wireup *fence, pmix_info_cbfunc_t give,
                       void *context);

#endif
