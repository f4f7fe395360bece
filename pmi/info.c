/* libpmix's arrays of keys and values. */
#include "pmi/info.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>

const pmix_info_t *info_find(const pmix_info_t *info, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(info[i].key, key))
            return &info[i];
    return NULL;
}

const char *info_find_text(const pmix_info_t *info, size_t count, const char *key)
{
    const pmix_info_t *found = info_find(info, count, key);
    return found && found->value.type == PMIX_STRING ? found->value.data.string : NULL;
}

void info_add_number(void *list, const char *key, uint32_t number)
{
    pmix.Info_list_add(list, key, &number, PMIX_UINT32);
}

void info_add_rank(void *list, const char *key, pmix_rank_t rank)
{
    pmix.Info_list_add(list, key, &rank, PMIX_PROC_RANK);
}

void info_add_text(void *list, const char *key, const char *text)
{
    pmix.Info_list_add(list, key, text, PMIX_STRING);
}

void info_add_flag(void *list, const char *key)
{
    pmix.Info_list_add(list, key, &(bool){true}, PMIX_BOOL);
}

void info_add_list(void *list, const char *key, void *inner)
{
    pmix_data_array_t *array = info_finish(inner);
    pmix.Info_list_add(list, key, array, PMIX_DATA_ARRAY);
    info_release(array);
}

void info_add_ranks(void *list, const char *key, const char *world_name, uint32_t first,
                    uint32_t count)
{
    pmix_proc_t *procs = memory_new(count, sizeof *procs);
    for (uint32_t i = 0; i < count; i++)
        procs[i] = libpmix_proc(world_name, first + i);
    pmix.Info_list_add(list, key, &(pmix_data_array_t){PMIX_PROC, count, procs}, PMIX_DATA_ARRAY);
    free(procs);
}

pmix_data_array_t *info_finish(void *list)
{
    pmix_data_array_t *array = memory_new(1, sizeof *array);
    pmix.Info_list_convert(list, array);
    pmix.Info_list_release(list);
    return array;
}

void info_release(void *array)
{
    pmix.Data_array_destruct(array);
    free(array);
}

void info_give(pmix_status_t status, void *list, pmix_info_cbfunc_t give, void *context)
{
    pmix_data_array_t *results = info_finish(list);
    give(status, results->array, results->size, context, info_release, results);
}
