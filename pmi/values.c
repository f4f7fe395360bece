/* Translates between libpmix's values and wire-up requests and answers. */
#include "pmi/values.h"

#include "common/memory.h"
#include "common/text.h"
#include "pmi/info.h"
#include "pmi/packing.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_LOOKUP_WAIT = 3600 };

void values_name_procs(struct list *names, const pmix_proc_t *procs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (procs[i].rank == PMIX_RANK_WILDCARD)
            list_add(names, procs[i].nspace);
        else
            list_format(names, "%s %u", procs[i].nspace, procs[i].rank);
    }
}

/* The standard asks for an int, but Open MPI also gives it unsigned. */
uint32_t values_timeout(const pmix_info_t *info, size_t count)
{
    const pmix_info_t *timeout = info_find(info, count, PMIX_TIMEOUT);
    const pmix_data_type_t type = timeout ? timeout->value.type : PMIX_UNDEF;
    const bool is_number =
        type == PMIX_INT || type == PMIX_INT32 || type == PMIX_UINT || type == PMIX_UINT32;
    return is_number && timeout->value.data.int32 > 0 ? timeout->value.data.uint32 : 0;
}

struct wireup values_fence(const char *label, const pmix_proc_t *procs, size_t count,
                           uint32_t timeout)
{
    struct wireup fence = {.kind = WIREUP_FENCE, .number = timeout};
    list_add(&fence.words, label);
    values_name_procs(&fence.words, procs, count);
    return fence;
}

static char *name_scope(pmix_data_range_t range, const pmix_proc_t *caller, uint32_t node)
{
    switch (range) {
    case PMIX_RANGE_PROC_LOCAL:
        return text_format("%s %u", caller->nspace, caller->rank);
    case PMIX_RANGE_LOCAL:
        return text_format("node %u", node);
    case PMIX_RANGE_NAMESPACE:
        return text_copy(caller->nspace);
    case PMIX_RANGE_UNDEF:
    case PMIX_RANGE_SESSION:
    case PMIX_RANGE_GLOBAL:
        return text_copy("");
    default:
        return NULL;
    }
}

bool values_read_scopes(const pmix_proc_t *caller, uint32_t node, const pmix_info_t *info,
                        size_t count, struct list *scopes)
{
    const pmix_info_t *range = info_find(info, count, PMIX_RANGE);
    char *named = name_scope(range ? range->value.data.range : PMIX_RANGE_SESSION, caller, node);
    if (!named)
        return false;
    list_adopt(scopes, named);
    static const pmix_data_range_t around[] = {PMIX_RANGE_PROC_LOCAL, PMIX_RANGE_LOCAL,
                                               PMIX_RANGE_NAMESPACE, PMIX_RANGE_SESSION};
    for (size_t i = 0; i < COUNT_OF(around); i++)
        list_adopt(scopes, name_scope(around[i], caller, node));
    return true;
}

/* A published value may be of any PMIx type, so libpmix packs it, with its publisher. */
struct wireup values_publish(const pmix_proc_t *publisher, const pmix_info_t *info, size_t count)
{
    const pmix_info_t *lifetime = info_find(info, count, PMIX_PERSISTENCE);
    struct wireup request = {.kind = WIREUP_PUBLISH,
                             .number = lifetime &&
                                       lifetime->value.data.persist == PMIX_PERSIST_FIRST_READ};
    for (size_t i = 0; i < count; i++) {
        if (text_starts(info[i].key, "pmix.")) /* a directive */
            continue;
        struct buffer packed = {0};
        packing_add(&packed, publisher, PMIX_PROC);
        packing_add(&packed, &info[i].value, PMIX_VALUE);
        struct buffer text = {0};
        text_encode(&text, packed.bytes, packed.length);
        buffer_clear(&packed);
        list_add(&request.words, info[i].key);
        list_adopt(&request.words, buffer_take(&text));
    }
    return request;
}

void values_give_names(pmix_status_t status, const struct list *pairs, pmix_lookup_cbfunc_t give,
                       void *context)
{
    const size_t count = pairs->count / 2;
    pmix_pdata_t *names = memory_new(count, sizeof *names);
    for (size_t i = 0; i < count && status == PMIX_SUCCESS; i++) {
        struct buffer bytes = {0};
        text_decode(&bytes, pairs->items[2 * i + 1]);
        struct unpack in = unpack_buffer(&bytes);
        snprintf(names[i].key, sizeof names[i].key, "%s", pairs->items[2 * i]);
        packing_take(&in, &names[i].proc, PMIX_PROC);
        packing_take(&in, &names[i].value, PMIX_VALUE);
        status = in.failed ? PMIX_ERR_UNPACK_FAILURE : status;
        buffer_clear(&bytes);
    }
    give(status, names, status == PMIX_SUCCESS ? count : 0, context);
    for (size_t i = 0; i < count; i++)
        pmix.Value_destruct(&names[i].value);
    free(names);
}

uint32_t values_seconds_to_wait(const pmix_info_t *info, size_t count)
{
    const pmix_info_t *wait = info_find(info, count, PMIX_WAIT);
    const uint32_t timeout = values_timeout(info, count);
    if (!wait || (wait->value.type == PMIX_BOOL && !wait->value.data.flag))
        return 0;
    return timeout ? timeout : LONGEST_LOOKUP_WAIT;
}

/* Open MPI 4 logs a help message as file, topic, a flag and the text, each after a count. */
static const char *read_help_message(const pmix_byte_object_t *object)
{
    struct unpack in = {.at = object->bytes, .left = object->size};
    for (int i = 0; i < 2; i++) {
        unpack_u32(&in);
        unpack_bytes(&in);
    }
    unpack_bytes(&in); /* the flag's count is also its length */
    unpack_u32(&in);
    return unpack_text(&in);
}

void values_read_log(const pmix_info_t *data, size_t count, struct buffer *text)
{
    for (const pmix_info_t *item = data; item < data + count; item++) {
        if (item->value.type == PMIX_STRING && item->value.data.string &&
            !text_matches(item->key,
                          PMIX_LOG_SYSLOG " " PMIX_LOG_LOCAL_SYSLOG " " PMIX_LOG_GLOBAL_SYSLOG))
            buffer_format(text, "%s", item->value.data.string);
        else if (item->value.type == PMIX_BYTE_OBJECT && text_equal(item->key, PMIX_LOG_MSG))
            buffer_format(text, "%s", read_help_message(&item->value.data.bo));
    }
    if (text->length && !text_ends(buffer_text(text), "\n"))
        buffer_format(text, "\n");
}
