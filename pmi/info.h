/* Reads and builds libpmix's arrays of keys and values. */
#pragma once

#include "pmi/libpmix.h"

/* Both return NULL if there is none. */
const pmix_info_t *info_find(const pmix_info_t *info, size_t count, const char *key);
const char *info_find_text(const pmix_info_t *info, size_t count, const char *key);

/* A `list` comes from pmix.Info_list_start. */
void info_add_number(void *list, const char *key, uint32_t number);
void info_add_rank(void *list, const char *key, pmix_rank_t rank);
void info_add_text(void *list, const char *key, const char *text);
void info_add_flag(void *list, const char *key);
/* Takes over `inner`. */
void info_add_list(void *list, const char *key, void *inner);
/* Ranks `first` and the `count` - 1 after it. */
void info_add_ranks(void *list, const char *key, const char *world_name, uint32_t first,
                    uint32_t count);

/* Takes over the list. The result is for info_release. */
pmix_data_array_t *info_finish(void *list);
void info_release(void *array);
/* Completes an upcall with the list, and takes it over. */
void info_give(pmix_status_t status, void *list, pmix_info_cbfunc_t give, void *context);
