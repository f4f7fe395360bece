/* A spawned world takes the free slots first, and then goes round the hosts again. */
#include "launcher/plan/spawn_map.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/host_list.h"
#include "launcher/plan/hosts.h"
#include "launcher/plan/mapper.h"

#include <stdlib.h>
#include <sys/param.h>

static void add_entry(struct pool *pool, struct pool_entry entry)
{
    pool->entries = memory_grow(pool->entries, pool->count, sizeof entry);
    pool->entries[pool->count++] = entry;
}

static int read_wanted_hosts(const struct app *app, struct host_list *list, struct error *error)
{
    static const char *const lists[] = {"host", "hosts", "add-host"};
    static const char *const files[] = {"hostfile", "machinefile", "add-hostfile"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (world_hint(app, lists[i]) &&
            host_list_parse(list, world_hint(app, lists[i]), error) < 0)
            return -1;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (world_hint(app, files[i]) &&
            host_list_read_file(list, world_hint(app, files[i]), error) < 0)
            return -1;
    return 0;
}

/* Leaves the pool empty if the app names no host. */
static int pick_hosts(const struct plan *plan, const struct app *app, struct pool *pool,
                      struct error *error)
{
    struct host_list list = {0};
    int result = read_wanted_hosts(app, &list, error);
    for (size_t i = 0; i < list.count && result == 0; i++) {
        const uint32_t host = hosts_find(plan, list.entries[i].name);
        if (host == NO_HOST)
            result = error_set(error, "host %s is not one of the job's", list.entries[i].name);
        else if (plan->hosts[host].is_lost)
            result = error_set(error, "host %s has been lost", list.entries[i].name);
        else
            add_entry(pool, (struct pool_entry){host, list.entries[i].slots});
    }
    host_list_clear(&list);
    return result;
}

static uint64_t count_ranks(const struct plan *plan)
{
    uint64_t ranks = 0;
    for (uint32_t i = 0; i < plan->host_count; i++)
        ranks += plan->hosts[i].ranks;
    return ranks;
}

/* A parent spawns again before its last children have quite ended. So where no slot is free, the
 * parent's host, which is sure to stay busy, comes last. */
static void take_all_hosts(struct mapper *mapper, uint32_t parent_host, struct pool *pool)
{
    const struct plan *plan = mapper->plan;
    struct pool all = plan->pool;
    all.counted = true;
    const bool is_full = count_ranks(plan) >= mapper_count_slots(mapper, &all);
    for (int is_last = 0; is_last < 2; is_last++)
        for (const struct pool_entry *entry = all.entries; entry < all.entries + all.count; entry++)
            if ((is_full && entry->host == parent_host) == is_last &&
                !plan->hosts[entry->host].is_lost)
                add_entry(pool, *entry);
}

bool spawn_map_read_policy(const struct app *app, struct policy *policy)
{
    const char *pattern = world_hint(app, "ppr");
    if (!pattern && !world_hint(app, "map_by"))
        return true;
    char *text = pattern ? text_format("ppr:%s", pattern) : text_copy(world_hint(app, "map_by"));
    struct policy wanted = {0};
    struct error error;
    /* The others need the nodes' topologies, which a job asks for only as it starts. */
    const bool is_served = policy_parse_map_by(&wanted, text, &error) == 0 &&
                           wanted.mapping != MAP_BY_OBJECT && !wanted.rank_file &&
                           !policy_counts_by_topology(&wanted);
    if (is_served) {
        policy->mapping = wanted.mapping;
        policy->per_node = wanted.per_node;
    }
    policy_clear(&wanted);
    free(text);
    return is_served;
}

static int map_as_told(struct plan *plan, const struct app *app, uint32_t *node_of,
                       struct error *error)
{
    char *next = (char *)world_hint(app, HINT_RANK_HOSTS);
    for (uint32_t i = 0; i < app->count; i++) {
        node_of[i] = (uint32_t)strtoul(next, &next, 10);
        struct host *host = &plan->hosts[node_of[i]];
        if (host->is_lost)
            return error_set(error, "host %s has been lost", host->name);
        if (mapper_room_on(host) == 0)
            return error_set(error, "host %s takes no more ranks", host->name);
        host->ranks++;
    }
    return 0;
}

static int map_app(struct plan *plan, const struct app *app, uint32_t parent_host,
                   uint32_t *node_of, struct error *error)
{
    if (world_hint(app, HINT_RANK_HOSTS))
        return map_as_told(plan, app, node_of, error);
    const struct policy *first = &plan->options->policy;
    struct policy policy = {.mapping = first->mapping == MAP_BY_NODE ? MAP_BY_NODE : MAP_BY_SLOT,
                            .per_node = first->per_node,
                            .oversubscription = OVERSUBSCRIPTION_ALLOWED};
    spawn_map_read_policy(app, &policy);
    struct mapper mapper = mapper_create(plan, &policy, error);
    /* Counted, so that bare hosts take one rank each, starting with the emptiest. */
    struct pool pool = {.counted = true};
    int result = pick_hosts(plan, app, &pool, error);
    if (result == 0 && pool.count == 0)
        take_all_hosts(&mapper, parent_host, &pool);
    if (result == 0)
        result = mapper_assign(&mapper, &pool, node_of, app->count);
    free(pool.entries);
    mapper_clear(&mapper);
    return result;
}

/* A child whose universe is no larger than its world may conclude that nobody spawned it. */
static uint32_t count_universe(const struct plan *plan)
{
    if (plan->options->universe_size)
        return plan->universe_size;
    return (uint32_t)MAX(plan->universe_size, MIN(count_ranks(plan), INT32_MAX));
}

int spawn_map_world(struct plan *plan, struct world *world, uint32_t parent_host,
                    struct error *error)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < world->app_count; i++)
        size += world->apps[i].count;
    if (size == 0 || size > MOST_RANKS)
        return error_set(error, "a spawn takes 1 to %d ranks", MOST_RANKS);
    world->size = (uint32_t)size;
    world->node_of = memory_resize(world->node_of, size, sizeof *world->node_of);
    uint32_t *before = memory_new(plan->host_count, sizeof *before);
    for (uint32_t i = 0; i < plan->host_count; i++)
        before[i] = plan->hosts[i].ranks;
    int result = 0;
    for (uint32_t i = 0, at = 0; i < world->app_count && result == 0; at += world->apps[i++].count)
        result = map_app(plan, &world->apps[i], parent_host, &world->node_of[at], error);
    for (uint32_t i = 0; i < plan->host_count; i++) {
        if (result < 0)
            plan->hosts[i].ranks = before[i];
        plan->hosts[i].spawned += plan->hosts[i].ranks - before[i];
    }
    world->universe_size = count_universe(plan);
    free(before);
    return result;
}
