/* Building the pools of slots. A batch allocation is read first, and limits which hosts may be
 * named. A host file replaces it as the source of slots, and a host list selects from whichever of
 * the two applies. */
#include "launcher/plan/pools.h"

#include "common/memory.h"
#include "launcher/plan/hosts.h"
#include "launcher/plan/leave_out.h"

#include <stdlib.h>

/* Where slots come from: the allocation or a host file. */
struct source {
    struct pool pool;
    struct total {
        bool is_listed;
        uint32_t slots;
    } * totals; /* for each host below `known` */
    uint32_t known;
};

static void add_entry(struct pool *pool, uint32_t host, uint32_t slots)
{
    pool->entries = memory_grow(pool->entries, pool->count, sizeof *pool->entries);
    pool->entries[pool->count++] = (struct pool_entry){host, slots};
}

static void add_pool(struct pool *pool, const struct pool *more)
{
    for (size_t i = 0; i < more->count; i++)
        add_entry(pool, more->entries[i].host, more->entries[i].slots);
    pool->counted |= more->counted;
}

static int by_host(const void *one, const void *other)
{
    return (int)((const struct pool_entry *)one)->host -
           (int)((const struct pool_entry *)other)->host;
}

static bool has_repeats(const struct pool *pool)
{
    struct pool sorted = {0};
    add_pool(&sorted, pool);
    if (!sorted.entries)
        return false;
    qsort(sorted.entries, sorted.count, sizeof *sorted.entries, by_host);
    bool repeats = false;
    for (size_t i = 1; i < sorted.count; i++)
        repeats |= sorted.entries[i].host == sorted.entries[i - 1].host;
    free(sorted.entries);
    return repeats;
}

/* Hosts without a count take their slots from the source or from the default. If any name repeats,
 * the repeats are the counts. */
static void complete_counts(const struct plan *plan, const struct host_list *list,
                            const struct source *source, struct pool *pool)
{
    const bool repeats = has_repeats(pool);
    const uint32_t fallback = plan->options->policy.default_slots;
    pool->counted = repeats;
    for (size_t i = 0; i < pool->count; i++) {
        struct pool_entry *entry = &pool->entries[i];
        const bool supplied = source && source->pool.counted && entry->host < source->known &&
                              source->totals[entry->host].is_listed;
        if (!list->entries[i].counted && !repeats && (supplied || fallback))
            entry->slots = supplied ? source->totals[entry->host].slots : fallback;
        pool->counted |= list->entries[i].counted || supplied || fallback;
    }
}

/* Takes the list's warning. */
static int make_pool(struct plan *plan, struct host_list *list, const struct source *source,
                     struct pool *pool, struct error *error)
{
    int result = 0;
    plan->entry_count += list->count;
    if (plan->entry_count > 4 * MOST_RANKS)
        result = error_set(error, "more than %d entries in the lists of hosts", 4 * MOST_RANKS);
    for (size_t i = 0; i < list->count && result == 0; i++) {
        uint32_t host = 0;
        result = hosts_register(plan, &list->entries[i], &host, error);
        add_entry(pool, host, list->entries[i].slots);
    }
    if (result == 0)
        complete_counts(plan, list, source, pool);
    if (!plan->warnings) {
        plan->warnings = list->warning;
        list->warning = NULL;
    }
    return result;
}

static void add_up_slots(const struct plan *plan, struct source *source)
{
    source->known = plan->host_count;
    source->totals = memory_new(source->known, sizeof *source->totals);
    for (size_t i = 0; i < source->pool.count; i++) {
        struct total *total = &source->totals[source->pool.entries[i].host];
        total->is_listed = true;
        if (total->slots < MOST_RANKS)
            total->slots += source->pool.entries[i].slots;
    }
}

static void clear_source(struct source *source)
{
    free(source->pool.entries);
    free(source->totals);
    *source = (struct source){0};
}

static int read_allocation(struct plan *plan, const struct list *environment, struct source *source,
                           struct error *error)
{
    struct host_list list = {0};
    enum batch_system batch = BATCH_NONE;
    int result = allocation_read(environment, &batch, &list, error);
    if (result == 0)
        result = make_pool(plan, &list, NULL, &source->pool, error);
    if (result == 0) {
        hosts_seal(plan, batch, &source->pool, environment);
        add_up_slots(plan, source);
    }
    host_list_clear(&list);
    return result;
}

static int read_host_file(struct plan *plan, const char *path, struct source *source,
                          struct error *error)
{
    struct host_list list = {0};
    clear_source(source);
    int result = host_list_read_file(&list, path, error);
    if (result == 0 && make_pool(plan, &list, NULL, &source->pool, error) < 0)
        result = error_prefix(error, "%s", path);
    if (result == 0)
        add_up_slots(plan, source);
    host_list_clear(&list);
    return result;
}

/* The hosts that `text` picks, or all of the source's if it is NULL. */
static int select_pool(struct plan *plan, const char *text, const struct source *source,
                       struct pool *pool, struct error *error)
{
    if (!text) {
        add_pool(pool, &source->pool);
        return 0;
    }
    struct host_list list = {0};
    const int result =
        host_list_parse(&list, text, error) < 0 ? -1 : make_pool(plan, &list, source, pool, error);
    host_list_clear(&list);
    return result;
}

static int gather_app(struct plan *plan, const struct app_options *app, const struct source *common,
                      struct pool *pool, struct error *error)
{
    struct source own = {0};
    int result = app->host_file ? read_host_file(plan, app->host_file, &own, error) : 0;
    if (result == 0 && (app->hosts || app->host_file))
        result = select_pool(plan, app->hosts, app->host_file ? &own : common, pool, error);
    clear_source(&own);
    return result;
}

static int gather_pools(struct plan *plan, const struct source *source, struct error *error)
{
    const struct options *options = plan->options;
    bool is_shared = false;
    for (size_t i = 0; i < options->app_count; i++)
        is_shared |= !options->apps[i].hosts && !options->apps[i].host_file;
    /* As in Hydra: if no other hosts are given, the first program's hosts serve all programs. */
    const bool first_is_common =
        is_shared && !options->hosts && !source->pool.count && options->apps[0].hosts;
    const char *hosts = first_is_common ? options->apps[0].hosts : options->hosts;
    plan->hosts_are_implied =
        is_shared && !hosts && !source->pool.count && !options->policy.rank_file;
    if (plan->hosts_are_implied)
        hosts = plan->launch_host;
    if (is_shared && select_pool(plan, hosts, source, &plan->pool, error) < 0)
        return -1;
    for (size_t i = first_is_common ? 1 : 0; i < options->app_count; i++) {
        if (gather_app(plan, &options->apps[i], source, &plan->own_pools[i], error) < 0)
            return -1;
        if (!is_shared)
            add_pool(&plan->pool, &plan->own_pools[i]);
    }
    return 0;
}

/* The hosts that +n0, +n1, ... stand for: those of the job's pool, without repeats. */
static uint32_t list_distinct(const struct plan *plan, uint32_t *hosts)
{
    bool *seen = memory_new(plan->host_count, sizeof *seen);
    uint32_t count = 0;
    for (size_t i = 0; i < plan->pool.count; i++) {
        const uint32_t host = plan->pool.entries[i].host;
        if (!seen[host])
            hosts[count++] = host;
        seen[host] = true;
    }
    free(seen);
    return count;
}

static int gather_pinned(struct plan *plan, struct error *error)
{
    const char *path = plan->options->policy.rank_file;
    if (rank_file_read(&plan->rank_file, path, error) < 0)
        return -1;
    uint32_t *listed = memory_new(plan->host_count, sizeof *listed);
    const uint32_t listed_count = list_distinct(plan, listed);
    int result = 0;
    for (uint32_t rank = 0; rank < plan->rank_file.count && result == 0; rank++) {
        const struct pin *pin = &plan->rank_file.pins[rank];
        uint32_t host = 0;
        if (!pin->is_relative)
            result = hosts_register(plan, &(struct host_entry){.name = pin->host}, &host, error);
        else if (pin->position < listed_count)
            host = listed[pin->position];
        else
            result =
                error_set(error, "there is no host %s: the job lists %u", pin->host, listed_count);
        add_entry(&plan->pinned, host, 1);
        if (result < 0)
            error_prefix(error, "%s: rank %u", path, rank);
    }
    free(listed);
    if (plan->pool.count == 0)
        add_pool(&plan->pool, &plan->pinned);
    return result;
}

int pools_gather(struct plan *plan, const struct list *environment, struct error *error)
{
    const struct options *options = plan->options;
    plan->own_pools = memory_new(options->app_count, sizeof *plan->own_pools);
    struct source source = {0};
    int result = read_allocation(plan, environment, &source, error);
    if (result == 0 && options->host_file)
        result = read_host_file(plan, options->host_file, &source, error);
    if (result == 0)
        result = gather_pools(plan, &source, error);
    if (result == 0 && options->policy.rank_file)
        result = gather_pinned(plan, error);
    add_pool(&plan->listed, &plan->pool);
    if (result == 0)
        result = leave_out_unwanted(plan, error);
    clear_source(&source);
    return result;
}

void pools_clear(struct plan *plan)
{
    for (size_t i = 0; plan->own_pools && i < plan->options->app_count; i++)
        free(plan->own_pools[i].entries);
    free(plan->own_pools);
    free(plan->pool.entries);
    free(plan->listed.entries);
    free(plan->pinned.entries);
    rank_file_clear(&plan->rank_file);
}
