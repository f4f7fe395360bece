/* Translates between libpmix's values and wire-up requests and answers. */
#include "pmi/values.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_LOOKUP_WAIT = 3600 };

static const pmix_info_t *find(const pmix_info_t *info, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(info[i].key, key))
            return &info[i];
    return NULL;
}

static const char *find_text(const pmix_info_t *info, size_t count, const char *key,
                             const char *otherwise)
{
    const pmix_info_t *found = find(info, count, key);
    return found && found->value.type == PMIX_STRING ? found->value.data.string : otherwise;
}

struct wireup values_fence(const char *label, const pmix_proc_t *procs, size_t count)
{
    struct wireup fence = {.kind = WIREUP_FENCE};
    list_add(&fence.words, label);
    for (size_t i = 0; i < count; i++) {
        if (procs[i].rank == PMIX_RANK_WILDCARD)
            list_add(&fence.words, procs[i].nspace);
        else
            list_format(&fence.words, "%s %u", procs[i].nspace, procs[i].rank);
    }
    return fence;
}

/* A published value may be of any PMIx type, so libpmix packs it, with its publisher. */
struct wireup values_publish(const pmix_proc_t *publisher, const pmix_info_t *info, size_t count)
{
    const pmix_info_t *lifetime = find(info, count, PMIX_PERSISTENCE);
    struct wireup request = {.kind = WIREUP_PUBLISH,
                             .number = lifetime &&
                                       lifetime->value.data.persist == PMIX_PERSIST_FIRST_READ};
    for (size_t i = 0; i < count; i++) {
        if (text_starts(info[i].key, "pmix.")) /* a directive */
            continue;
        pmix_data_buffer_t packed = {0};
        PMIx_Data_pack(NULL, &packed, (void *)publisher, 1, PMIX_PROC);
        PMIx_Data_pack(NULL, &packed, (void *)&info[i].value, 1, PMIX_VALUE);
        struct buffer text = {0};
        text_encode(&text, packed.base_ptr, packed.bytes_used);
        free(packed.base_ptr);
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
        pmix_data_buffer_t packed = {.base_ptr = bytes.bytes,
                                     .unpack_ptr = bytes.bytes,
                                     .pack_ptr = bytes.bytes + bytes.length,
                                     .bytes_allocated = bytes.length,
                                     .bytes_used = bytes.length};
        PMIX_LOAD_KEY(names[i].key, pairs->items[2 * i]);
        status = PMIx_Data_unpack(NULL, &packed, &names[i].proc, &(int32_t){1}, PMIX_PROC);
        if (status == PMIX_SUCCESS)
            status = PMIx_Data_unpack(NULL, &packed, &names[i].value, &(int32_t){1}, PMIX_VALUE);
        buffer_clear(&bytes);
    }
    give(status, names, status == PMIX_SUCCESS ? count : 0, context);
    for (size_t i = 0; i < count; i++)
        PMIX_VALUE_DESTRUCT(&names[i].value);
    free(names);
}

uint32_t values_seconds_to_wait(const pmix_info_t *info, size_t count)
{
    const pmix_info_t *wait = find(info, count, PMIX_WAIT);
    const pmix_info_t *timeout = find(info, count, PMIX_TIMEOUT);
    if (!wait || (wait->value.type == PMIX_BOOL && !wait->value.data.flag))
        return 0;
    if (timeout && timeout->value.type == PMIX_INT && timeout->value.data.integer > 0)
        return (uint32_t)timeout->value.data.integer;
    return LONGEST_LOOKUP_WAIT;
}

static char *copy_or_null(const char *text)
{
    return text ? text_copy(text) : NULL;
}

struct wireup values_spawn(const pmix_proc_t *parent, const pmix_info_t *info, size_t info_count,
                           const pmix_app_t *apps, size_t count)
{
    struct world world = {.parent = text_copy(parent->nspace), .parent_rank = parent->rank};
    for (const pmix_app_t *wanted = apps; wanted < apps + count; wanted++) {
        struct app *app = world_add_app(&world);
        app->count = wanted->maxprocs > 0 ? (uint32_t)wanted->maxprocs : 0;
        list_add(&app->argv, wanted->cmd ? wanted->cmd : "");
        if (wanted->argv && wanted->argv[0])
            list_extend(&app->argv, wanted->argv + 1);
        list_extend(&app->environment, wanted->env);
        app->directory =
            copy_or_null(find_text(wanted->info, wanted->ninfo, PMIX_WDIR,
                                   find_text(info, info_count, PMIX_WDIR, wanted->cwd)));
        app->hosts = copy_or_null(find_text(wanted->info, wanted->ninfo, PMIX_HOST,
                                            find_text(info, info_count, PMIX_HOST, NULL)));
    }
    struct wireup request = {.kind = WIREUP_SPAWN};
    world_pack(&request.data, &world);
    world_clear(&world);
    return request;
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
        if (item->value.type == PMIX_STRING && item->value.data.string)
            buffer_format(text, "%s", item->value.data.string);
        else if (item->value.type == PMIX_BYTE_OBJECT && text_equal(item->key, PMIX_LOG_MSG))
            buffer_format(text, "%s", read_help_message(&item->value.data.bo));
    }
    if (text->length && !text_ends(buffer_text(text), "\n"))
        buffer_format(text, "\n");
}

static void release_results(void *results)
{
    PMIX_DATA_ARRAY_DESTRUCT((pmix_data_array_t *)results);
    free(results);
}

/* A fence's answer repeats its participants, who are the group's members. */
void values_give_group(pmix_status_t status, const struct wireup *fence, pmix_info_cbfunc_t give,
                       void *context)
{
    pmix_proc_t *procs = memory_new(fence->words.count, sizeof *procs);
    pmix_data_array_t members = {.type = PMIX_PROC, .array = procs};
    for (size_t i = 1; i < fence->words.count; i++) {
        const char *participant = fence->words.items[i];
        char *name = text_copy_part(participant, strcspn(participant, " "));
        uint32_t rank = PMIX_RANK_WILDCARD;
        text_to_number(text_after(participant, " "), UINT32_MAX, &rank);
        PMIX_LOAD_PROCID(&procs[members.size], name, rank);
        members.size++;
        free(name);
    }
    /* Open MPI numbers its own communicators upward from zero. */
    const size_t context_id = UINT32_MAX - fence->number;
    void *list = PMIx_Info_list_start();
    PMIx_Info_list_add(list, PMIX_GROUP_CONTEXT_ID, &context_id, PMIX_SIZE);
    PMIx_Info_list_add(list, PMIX_GROUP_MEMBERSHIP, &members, PMIX_DATA_ARRAY);
    pmix_data_array_t *results = memory_new(1, sizeof *results);
    PMIx_Info_list_convert(list, results);
    PMIx_Info_list_release(list);
    free(procs);
    give(status, results->array, results->size, context, release_results, results);
}
