/* One node's copy of a world's PMI key-value space. */
#include "pmi/store.h"

#include "common/memory.h"
#include "common/text.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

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
    const struct wireup_host *host;
    uint32_t local_ranks;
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
                           const struct wireup_host *host)
{
    struct store *store = memory_new(1, sizeof *store);
    *store = (struct store){.world = world, .host = host, .local_ranks = local_ranks};
    /* Older clients cannot read a longer line. Without the key they work the mapping out. */
    char *mapping = world_process_mapping(world);
    if (strlen(mapping) <= LONGEST_MAPPING)
        insert(store, "PMI_process_mapping", mapping);
    free(mapping);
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
    wake(&store->in_barrier);
}

void store_enter_barrier(struct store *store, store_callback *released, void *client)
{
    add_waiter(&store->in_barrier, released, client);
    if (store->in_barrier.count != store->local_ranks)
        return;
    struct wireup fence = {.kind = WIREUP_FENCE, .data = store->unshared};
    store->unshared = (struct buffer){0};
    list_add(&fence.words, "PMI barrier");
    list_add(&fence.words, store->world->name);
    store->host->ask(store->host->context, &fence, on_fence_done, store);
}

void store_await_put(struct store *store, store_callback *changed, void *client)
{
    add_waiter(&store->awaiting_put, changed, client);
}
