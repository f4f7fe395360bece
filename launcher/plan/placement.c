/* Mapping a world to hosts: how many ranks each program has, and from which pool they are dealt. */
#include "launcher/plan/placement.h"

#include "common/memory.h"
#include "launcher/plan/dealer.h"
#include "launcher/plan/pools.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A program without a count fills its slots, unless it shares them with others. */
static uint64_t count_section(struct dealer *dealer, size_t section)
{
    const struct plan *plan = dealer->plan;
    const bool is_alone = plan->options->section_count == 1;
    if (plan->options->sections[section].count)
        return plan->options->sections[section].count;
    if (plan->pinned.count)
        return is_alone ? plan->pinned.count : 1;
    if (plan->own_pools[section].count)
        return dealer_count_slots(dealer, &plan->own_pools[section]);
    return is_alone ? dealer_count_slots(dealer, &plan->pool) : 1;
}

static int count_ranks(struct dealer *dealer, struct world *world)
{
    world->size = 0;
    for (uint32_t i = 0; i < world->app_count; i++) {
        const uint64_t count = count_section(dealer, i);
        if (count == 0)
            return error_set(dealer->error, "the hosts have no slots");
        if (world->size + count > MOST_RANKS)
            return error_set(dealer->error, "a job has at most %d ranks", MOST_RANKS);
        world->apps[i].count = (uint32_t)count;
        world->size += (uint32_t)count;
    }
    return 0;
}

static int map_pinned(struct plan *plan, struct world *world, struct error *error)
{
    if (world->size > plan->pinned.count)
        return error_set(error, "%s has no line for rank %zu", plan->options->policy.rank_file,
                         plan->pinned.count);
    for (uint32_t rank = 0; rank < world->size; rank++) {
        world->node_of[rank] = plan->pinned.shares[rank].host;
        struct host *host = &plan->hosts[world->node_of[rank]];
        if (dealer_room_on(host) == 0)
            return error_set(error, "host %s takes at most %u ranks", host->name, host->ranks);
        host->ranks++;
    }
    return 0;
}

/* Programs with hosts of their own go first, so that the others find the slots that are left. */
static int map_pools(struct dealer *dealer, struct world *world)
{
    const struct plan *plan = dealer->plan;
    uint32_t shared = 0;
    for (uint32_t i = 0, first = 0; i < world->app_count; first += world->apps[i++].count) {
        const struct pool *own = &plan->own_pools[i];
        if (own->count == 0)
            shared += world->apps[i].count;
        else if (dealer_deal(dealer, own, &world->node_of[first], world->apps[i].count) < 0)
            return -1;
    }
    uint32_t *hosts = memory_new(shared, sizeof *hosts);
    const int result = shared ? dealer_deal(dealer, &plan->pool, hosts, shared) : 0;
    const uint32_t *next = hosts;
    for (uint32_t i = 0, first = 0; i < world->app_count && result == 0; i++) {
        const uint32_t count = world->apps[i].count;
        if (plan->own_pools[i].count == 0) {
            memcpy(&world->node_of[first], next, count * sizeof *next);
            next += count;
        }
        if (dealer->policy->ranking != RANK_AS_MAPPED)
            dealer_renumber(dealer, &world->node_of[first], count);
        first += count;
    }
    free(hosts);
    return result;
}

static uint32_t count_universe(struct dealer *dealer, uint32_t size)
{
    const struct plan *plan = dealer->plan;
    if (plan->options->universe_size)
        return plan->options->universe_size;
    uint64_t slots = 0;
    cpu_set_t cpus;
    if (!plan->hosts_are_implied || plan->pool.counted)
        slots = dealer_count_slots(dealer, &plan->pool);
    else if (sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        slots = (uint64_t)CPU_COUNT(&cpus);
    return slots > size ? (uint32_t)MIN(slots, MOST_RANKS) : size;
}

int placement_map(struct plan *plan, struct world *world, struct error *error)
{
    struct dealer dealer = dealer_create(plan, &plan->options->policy, error);
    for (uint32_t i = 0; i < plan->host_count; i++)
        plan->hosts[i].ranks = 0;
    int result = count_ranks(&dealer, world);
    if (result == 0) {
        world->node_of = memory_new(world->size, sizeof *world->node_of);
        result = plan->pinned.count ? map_pinned(plan, world, error) : map_pools(&dealer, world);
        world->universe_size = count_universe(&dealer, world->size);
    }
    dealer_clear(&dealer);
    return result;
}

static int map_spawned_app(struct dealer *dealer, const struct app *app, uint32_t *node_of)
{
    struct pool pool = dealer->plan->pool;
    struct pool picked = {0};
    int result = 0;
    if (app->hosts && *app->hosts) {
        result = pools_pick(dealer->plan, app->hosts, &picked, dealer->error);
        pool = picked;
    }
    pool.counted = true; /* so bare hosts take one rank each, starting with the emptiest */
    if (result == 0)
        result = dealer_deal(dealer, &pool, node_of, app->count);
    free(picked.shares);
    return result;
}

int placement_map_spawn(struct plan *plan, struct world *world, struct error *error)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < world->app_count; i++)
        size += world->apps[i].count;
    if (size == 0 || size > MOST_RANKS)
        return error_set(error, "a spawn takes 1 to %d ranks", MOST_RANKS);
    world->size = (uint32_t)size;
    world->node_of = memory_resize(world->node_of, size, sizeof *world->node_of);
    const struct policy *first = &plan->options->policy;
    const struct policy policy = {.mapping =
                                      first->mapping == MAP_BY_NODE ? MAP_BY_NODE : MAP_BY_SLOT,
                                  .per_node = first->per_node,
                                  .crowding = CROWDING_ALLOWED};
    struct dealer dealer = dealer_create(plan, &policy, error);
    uint32_t *before = memory_new(plan->host_count, sizeof *before);
    for (uint32_t i = 0; i < plan->host_count; i++)
        before[i] = plan->hosts[i].ranks;
    int result = 0;
    for (uint32_t i = 0, at = 0; i < world->app_count && result == 0; at += world->apps[i++].count)
        result = map_spawned_app(&dealer, &world->apps[i], &world->node_of[at]);
    for (uint32_t i = 0; i < plan->host_count; i++) {
        if (result < 0)
            plan->hosts[i].ranks = before[i];
        plan->hosts[i].spawned += plan->hosts[i].ranks - before[i];
    }
    free(before);
    dealer_clear(&dealer);
    return result;
}
