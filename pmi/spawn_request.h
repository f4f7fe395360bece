/* Turns a PMIx_Spawn into the request that PMI makes too. */
#pragma once

#include "pmi/libpmix.h"
#include "protocol/wireup.h"

struct wireup spawn_request_create(const pmix_proc_t *parent, const pmix_info_t *info,
                                   size_t info_count, const pmix_app_t *apps, size_t count);
/* The directives that are honoured. */
void spawn_request_list_supported(struct list *directives);
