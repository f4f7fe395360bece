/* libpmix 5 brings a node's data as one string of bytes, and wants all nodes' strings joined.
 * libpmix 6 brings an array for each member, and wants all arrays back. */
#include "pmi/groups.h"

#include "common/memory.h"
#include "common/text.h"
#include "pmi/info.h"
#include "pmi/packing.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define GROUP_BOOTSTRAP "pmix.grp.btstrp" /* libpmix 6 names it PMIX_GROUP_BOOTSTRAP */

bool groups_are_members_known(const pmix_info_t *directives, size_t count)
{
    return !info_find(directives, count, PMIX_GROUP_ADD_MEMBERS) &&
           !info_find(directives, count, GROUP_BOOTSTRAP);
}

void groups_pack_data(const pmix_info_t *directives, size_t count, struct buffer *data)
{
    const char *key = libpmix_major_version() < 6 ? PMIX_GROUP_ENDPT_DATA : PMIX_GROUP_INFO;
    for (size_t i = 0; i < count; i++)
        if (text_equal(directives[i].key, key))
            packing_add(data, &directives[i].value, PMIX_VALUE);
}

/* A client of libpmix 5 does not say whose the array is. Given one, libpmix 6 answers nobody. */
static bool names_its_member(const pmix_data_array_t *array)
{
    return array && array->type == PMIX_INFO && array->size > 0 &&
           info_find(array->array, 1, PMIX_PROCID);
}

static void add_data(void *list, const struct buffer *gathered)
{
    struct buffer joined = {0};
    for (struct unpack in = unpack_buffer(gathered); in.left > 0 && !in.failed;) {
        pmix_value_t value = {0};
        packing_take(&in, &value, PMIX_VALUE);
        if (value.type == PMIX_BYTE_OBJECT)
            buffer_add(&joined, value.data.bo.bytes, value.data.bo.size);
        else if (value.type == PMIX_DATA_ARRAY && names_its_member(value.data.darray))
            pmix.Info_list_add(list, PMIX_GROUP_INFO, value.data.darray, PMIX_DATA_ARRAY);
        pmix.Value_destruct(&value);
    }
    if (joined.length > 0)
        pmix.Info_list_add(list, PMIX_GROUP_ENDPT_DATA,
                           &(pmix_byte_object_t){joined.bytes, joined.length}, PMIX_BYTE_OBJECT);
    buffer_clear(&joined);
}

static pmix_proc_t read_participant(const char *participant)
{
    char *name = text_copy_part(participant, strcspn(participant, " "));
    uint32_t rank = PMIX_RANK_WILDCARD;
    text_to_number(text_after(participant, " "), UINT32_MAX, &rank);
    const pmix_proc_t proc = libpmix_proc(name, rank);
    free(name);
    return proc;
}

/* A fence's answer repeats its participants, after its label. */
static void add_members(void *list, const struct list *words)
{
    pmix_proc_t *procs = memory_new(words->count, sizeof *procs);
    pmix_data_array_t members = {.type = PMIX_PROC, .array = procs};
    for (size_t i = 1; i < words->count; i++)
        procs[members.size++] = read_participant(words->items[i]);
    pmix.Info_list_add(list, PMIX_GROUP_MEMBERSHIP, &members, PMIX_DATA_ARRAY);
    free(procs);
}

void groups_give(pmix_status_t status, const struct wireup *fence, pmix_info_cbfunc_t give,
                 void *context)
{
    /* Open MPI numbers its own communicators upward from zero. */
    const size_t context_id = UINT32_MAX - fence->number;
    void *list = pmix.Info_list_start();
    pmix.Info_list_add(list, PMIX_GROUP_CONTEXT_ID, &context_id, PMIX_SIZE);
    add_members(list, &fence->words);
    add_data(list, &fence->data);
    info_give(status, list, give, context);
}

static struct {
    pthread_mutex_t lock;
    struct list names;
} wide = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_elsewhere(const struct server_worlds *worlds, const char *participant)
{
    const pmix_proc_t proc = read_participant(participant);
    const struct server_world *local = worlds_find(worlds, proc.nspace);
    if (!local)
        return false;
    if (proc.rank >= local->world->size)
        return local->rank_count < local->world->size;
    return local->world->node_of[proc.rank] != worlds->node;
}

void groups_note_if_wide(const struct server_worlds *worlds, const struct wireup *fence)
{
    size_t at = 1;
    while (at < fence->words.count && !is_elsewhere(worlds, fence->words.items[at]))
        at++;
    if (at >= fence->words.count)
        return;
    pthread_mutex_lock(&wide.lock);
    list_add_unique(&wide.names, text_after(fence->words.items[0], GROUP_LABEL));
    pthread_mutex_unlock(&wide.lock);
}

bool groups_forget_if_wide(const char *name)
{
    pthread_mutex_lock(&wide.lock);
    size_t at = 0;
    while (at < wide.names.count && !text_equal(wide.names.items[at], name))
        at++;
    const bool is_wide = at < wide.names.count;
    if (is_wide)
        list_remove(&wide.names, at);
    pthread_mutex_unlock(&wide.lock);
    return is_wide;
}
