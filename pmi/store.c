/* One node's copy of a world's PMI key-value space. */
#include "pmi/store.h"

#include "common/memory.h"
#include "common/text.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define DEAD_RANKS "PMI_dead_processes"

enum { MOST_BYTES_PER_BARRIER = 64 * 1024 * 1024, LONGEST_MAPPING = 900 };

struct waiters {
    struct waiter {
        store_callback *callback;
        void *client;
    } * each;
    size_t count;
};

struct store {
    const struct world *world;
    const struct pmi_callbacks *callbacks;
    uint32_t local_ranks; /* that live */
    bool is_in_fence;
    void *pairs; /* a tsearch tree of "key\0value\0" */
    struct buffer unshared;
    struct waiters in_barrier;
    struct waiters awaiting_put;
};

static int compare_keys(const void *one, const void *other)
{
    return strcmp(one, other);
}

static void insert(struct store *store, const char *key, const char *value)
{
    char *pair = text_format("%s=%s", key, value);
    pair[strlen(key)] = '\0';
    char **slot = tsearch(pair, &store->pairs, compare_keys);
    if (!slot)
        free(pair);
    else if (*slot != pair)
        text_replace(slot, pair);
}

static void add_waiter(struct waiters *waiters, store_callback *callback, void *client)
{
    waiters->each = memory_grow(waiters->each, waiters->count, sizeof *waiters->each);
    waiters->each[waiters->count++] = (struct waiter){callback, client};
}

/* A callback may start to wait again. */
static void wake(struct waiters *waiters)
{
    const struct waiters woken = *waiters;
    *waiters = (struct waiters){0};
    for (size_t i = 0; i < woken.count; i++)
        woken.each[i].callback(woken.each[i].client);
    free(woken.each);
}

struct store *store_create(const struct world *world, uint32_t local_ranks,
                           const struct pmi_callbacks *callbacks)
{
    struct store *store = memory_new(1, sizeof *store);
    *store = (struct store){.world = world, .callbacks = callbacks, .local_ranks = local_ranks};
    /* Older clients cannot read a longer line. Without the key they work the mapping out. */
    char *mapping = world_process_mapping(world);
    if (strlen(mapping) <= LONGEST_MAPPING)
        insert(store, "PMI_process_mapping", mapping);
    free(mapping);
    insert(store, DEAD_RANKS, "");
    for (size_t i = 0; i + 1 < world->preset.count; i += 2)
        insert(store, world->preset.items[i], world->preset.items[i + 1]);
    return store;
}

void store_destroy(struct store *store)
{
    if (!store)
        return;
    tdestroy(store->pairs, free);
    buffer_clear(&store->unshared);
    free(store->in_barrier.each);
    free(store->awaiting_put.each);
    free(store);
}

int store_put(struct store *store, const char *key, const char *value)
{
    if (store->unshared.length > MOST_BYTES_PER_BARRIER)
        return -1;
    insert(store, key, value);
    pack_text(&store->unshared, key);
    pack_text(&store->unshared, value);
    return 0;
}

void store_put_here(struct store *store, const char *key, const char *value)
{
    insert(store, key, value);
    wake(&store->awaiting_put);
}

const char *store_get(const struct store *store, const char *key)
{
    char *const *slot = tfind(key, &store->pairs, compare_keys);
    return slot ? *slot + strlen(key) + 1 : NULL;
}

static void on_fence_done(void *context, const struct wireup *answer)
{
    struct store *store = context;
    for (struct unpack in = unpack_buffer(&answer->data); in.left > 0;) {
        const char *key = unpack_text(&in);
        insert(store, key, unpack_text(&in));
    }
    store->is_in_fence = false;
    wake(&store->in_barrier);
}

static void enter_fence_if_complete(struct store *store)
{
    if (store->is_in_fence || store->local_ranks == 0 ||
        store->in_barrier.count != store->local_ranks)
        return;
    store->is_in_fence = true;
    struct wireup fence = {.kind = WIREUP_FENCE, .data = store->unshared};
    store->unshared = (struct buffer){0};
    list_add(&fence.words, "PMI barrier");
    list_add(&fence.words, store->world->name);
    store->callbacks->ask(store->callbacks->context, &fence, on_fence_done, store);
}

void store_enter_barrier(struct store *store, store_callback *released, void *client)
{
    add_waiter(&store->in_barrier, released, client);
    enter_fence_if_complete(store);
}

void store_note_death(struct store *store, uint32_t rank, const void *client)
{
    const char *earlier = store_get(store, DEAD_RANKS);
    char *all = text_format("%s%s%u", earlier, *earlier ? "," : "", rank);
    insert(store, DEAD_RANKS, all);
    free(all);
    if (!client)
        return;
    struct waiters *waiters = &store->in_barrier;
    for (size_t i = waiters->count; i-- > 0;)
        if (waiters->each[i].client == client)
            memory_remove(waiters->each, waiters->count--, i, sizeof *waiters->each);
    store->local_ranks--;
    enter_fence_if_complete(store);
}

void store_await_put(struct store *store, store_callback *changed, void *client)
{
    add_waiter(&store->awaiting_put, changed, client);
}
