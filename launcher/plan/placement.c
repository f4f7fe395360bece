/* Dealing ranks to hosts. A pool and the policy make a *round*: so many ranks for each host, in
 * order. Rounds are dealt until no rank is left. Work is in proportion to the pool and the ranks,
 * never to all hosts, since a job may have a pool for each rank. */
#include "launcher/plan/placement.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/binding.h"
#include "launcher/plan/pools.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

struct turn {
    uint32_t host;
    uint32_t slots;
    uint32_t stride; /* how many it takes before the next host is served */
    uint32_t left;   /* in this round */
};

struct round {
    struct turn *turns;
    size_t count;
    uint64_t slots;
};

/* Notes on one host, all 0 between uses. */
struct tally {
    uint32_t position; /* where it was first seen, from 1 */
    uint32_t slots;
    uint32_t skipped;
};

struct dealer {
    struct plan *plan;
    const struct policy *policy;
    struct tally *tally; /* for each host */
    bool crowded;
    struct error *error;
};

static uint32_t least(uint64_t one, uint64_t other)
{
    return (uint32_t)(one < other ? one : other);
}

/* How many ranks a host takes in one turn, when the objects of all hosts are served in turn. */
static uint32_t span_stride(const struct dealer *dealer, uint32_t host)
{
    if (dealer->policy->mapping != MAP_BY_OBJECT)
        return 1;
    return shape_count(&dealer->plan->hosts[host].shape, dealer->policy->map_level);
}

/* One turn for each share that has slots or, with `merge`, for each host. */
static struct round list_turns(struct dealer *dealer, const struct pool *pool, bool merge)
{
    struct round round = {.turns = memory_new(pool->count, sizeof *round.turns)};
    for (const struct share *share = pool->shares; share < pool->shares + pool->count; share++) {
        uint32_t *position = &dealer->tally[share->host].position;
        if (share->slots == 0)
            continue;
        if (!merge || *position == 0) {
            round.turns[round.count++] = (struct turn){.host = share->host, .stride = UINT32_MAX};
            *position = (uint32_t)round.count;
        }
        struct turn *turn = &round.turns[*position - 1];
        turn->slots = least((uint64_t)turn->slots + share->slots, MOST_RANKS);
    }
    for (size_t i = 0; i < round.count; i++)
        dealer->tally[round.turns[i].host].position = 0;
    return round;
}

/* The slots of a host, given those that its pool gives it. */
static uint32_t adjust_slots(const struct dealer *dealer, const struct pool *pool, struct turn turn)
{
    const struct policy *policy = dealer->policy;
    const struct shape *shape = &dealer->plan->hosts[turn.host].shape;
    const bool whole_machine =
        dealer->plan->hosts_are_implied && pool == &dealer->plan->pool && !pool->counted;
    if (policy->per_node)
        return policy->per_node;
    if (policy->per_object)
        return policy->per_object * shape_count(shape, policy->map_level);
    if (policy->width <= 1 && !whole_machine)
        return turn.slots;
    /* A host that cannot hold even one rank gets one, and binding it will say why not. */
    const uint32_t capacity = binding_capacity(policy, shape);
    return capacity == 0 ? 1 : whole_machine ? capacity : least(turn.slots, capacity);
}

static bool has_counts(const struct policy *policy, const struct pool *pool)
{
    return pool->counted || policy->per_node || policy->per_object;
}

/* Hosts without counts share `wanted` ranks evenly. It is 0 if the slots are to decide it. */
static struct round make_round(struct dealer *dealer, const struct pool *pool, uint32_t wanted)
{
    const struct policy *policy = dealer->policy;
    const bool alternate = policy->mapping == MAP_BY_NODE || policy->span;
    struct round round =
        list_turns(dealer, pool, alternate || policy->per_node || policy_counts_by_shape(policy));
    for (size_t i = 0; i < round.count; i++) {
        struct turn *turn = &round.turns[i];
        if (wanted && !has_counts(policy, pool))
            turn->slots = (uint32_t)(wanted / round.count + (i < wanted % round.count));
        else
            turn->slots = adjust_slots(dealer, pool, *turn);
        if (alternate)
            turn->stride = span_stride(dealer, turn->host);
        turn->left = turn->slots;
        round.slots += turn->slots;
    }
    return round;
}

/* Makes the first round pass over the slots that earlier ranks have taken. */
static void skip_taken(struct dealer *dealer, struct round *round)
{
    const struct host *hosts = dealer->plan->hosts;
    struct turn *const end = round->turns + round->count;
    struct tally *tally = dealer->tally;
    uint32_t full_rounds = UINT32_MAX;
    for (const struct turn *turn = round->turns; turn < end; turn++)
        tally[turn->host].slots = least((uint64_t)tally[turn->host].slots + turn->slots, INT32_MAX);
    for (const struct turn *turn = round->turns; turn < end; turn++)
        full_rounds = least(full_rounds, hosts[turn->host].ranks / tally[turn->host].slots);
    for (struct turn *turn = round->turns; turn < end; turn++) {
        struct tally *own = &tally[turn->host];
        const uint32_t taken = hosts[turn->host].ranks - full_rounds * own->slots - own->skipped;
        turn->left = turn->slots - least(turn->slots, taken);
        own->skipped += turn->slots - turn->left;
    }
    for (const struct turn *turn = round->turns; turn < end; turn++)
        tally[turn->host] = (struct tally){0};
}

static uint32_t room_on(const struct host *host)
{
    const uint32_t limit = least(host->limit ? host->limit : UINT32_MAX, MOST_RANKS_PER_NODE);
    return limit - least(limit, host->ranks - host->spawned);
}

/* Deals one round, or less, and returns the number of ranks. Forgets the hosts that are full. */
static uint32_t deal_round(struct host *hosts, struct round *round, uint32_t *node_of,
                           uint32_t wanted)
{
    struct turn *waiting = memory_new(round->count, sizeof *waiting);
    memcpy(waiting, round->turns, round->count * sizeof *waiting);
    uint32_t dealt = 0;
    for (size_t count = round->count, kept = 0; count > 0 && dealt < wanted; count = kept) {
        kept = 0;
        for (struct turn *turn = waiting; turn < waiting + count; turn++) {
            struct host *host = &hosts[turn->host];
            const uint32_t taken =
                least(least(turn->left, turn->stride), least(room_on(host), wanted - dealt));
            for (uint32_t i = 0; i < taken; i++)
                node_of[dealt++] = turn->host;
            host->ranks += taken;
            turn->left -= taken;
            if (turn->left > 0 && taken > 0)
                waiting[kept++] = *turn;
        }
    }
    free(waiting);
    size_t open = 0;
    for (struct turn *turn = round->turns; turn < round->turns + round->count; turn++) {
        turn->left = turn->slots;
        if (turn->slots > 0 && room_on(&hosts[turn->host]) > 0)
            round->turns[open++] = *turn;
    }
    round->count = open;
    return dealt;
}

static int note_crowding(struct dealer *dealer, uint32_t wanted, uint64_t slots)
{
    if (dealer->policy->crowding == CROWDING_REFUSED)
        return error_set(dealer->error, "%u ranks do not fit %u slot%s without oversubscribing",
                         wanted, (uint32_t)slots, text_plural(slots));
    if (dealer->policy->crowding == CROWDING_WARNS && !dealer->crowded)
        finding_append(
            &dealer->plan->warnings,
            finding_as_warning(finding_create("plan", "oversubscribed", "",
                                              "%u ranks for %u slot%s: going round the hosts again "
                                              "(--oversubscribe says that this is meant)",
                                              wanted, (uint32_t)slots, text_plural(slots))));
    dealer->crowded = true;
    return 0;
}

static int deal(struct dealer *dealer, const struct pool *pool, uint32_t *node_of, uint32_t wanted)
{
    struct round round = make_round(dealer, pool, wanted);
    const uint64_t slots = round.slots;
    if (has_counts(dealer->policy, pool))
        skip_taken(dealer, &round);
    uint32_t dealt = 0;
    while (dealt < wanted && round.count > 0)
        dealt += deal_round(dealer->plan->hosts, &round, node_of + dealt, wanted - dealt);
    free(round.turns);
    if (slots == 0)
        return error_set(dealer->error, "the hosts have no slots");
    if (dealt < wanted)
        return error_set(dealer->error,
                         "only %u of %u ranks fit: a host takes no more than its max_slots, and "
                         "never more than %d",
                         dealt, wanted, MOST_RANKS_PER_NODE);
    return wanted > slots ? note_crowding(dealer, wanted, slots) : 0;
}

struct sort_key {
    uint32_t pass;
    uint32_t order;
    uint32_t host;
};

static int by_pass_and_order(const void *first, const void *second)
{
    const struct sort_key *one = first;
    const struct sort_key *other = second;
    return one->pass != other->pass ? (int)one->pass - (int)other->pass
                                    : (int)one->order - (int)other->order;
}

/* --rank-by: changes which of a program's ranks a host gets, but not how many. */
static void renumber(struct dealer *dealer, uint32_t *node_of, uint32_t count)
{
    const enum ranking ranking = dealer->policy->ranking;
    struct sort_key *ranks = memory_new(count, sizeof *ranks);
    uint32_t *seen = memory_new(count, sizeof *seen); /* by a host's first rank */
    uint32_t *strides = memory_new(count, sizeof *strides);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t *first = &dealer->tally[node_of[i]].position;
        if (*first == 0) {
            *first = i + 1;
            strides[i] = ranking == RANK_BY_SPAN   ? span_stride(dealer, node_of[i])
                         : ranking == RANK_BY_NODE ? 1
                                                   : UINT32_MAX;
        }
        const uint32_t order = *first - 1;
        ranks[i] = (struct sort_key){seen[order]++ / strides[order], order, node_of[i]};
    }
    qsort(ranks, count, sizeof *ranks, by_pass_and_order);
    for (uint32_t i = 0; i < count; i++) {
        node_of[i] = ranks[i].host;
        dealer->tally[node_of[i]].position = 0;
    }
    free(strides);
    free(seen);
    free(ranks);
}

static uint64_t count_slots(struct dealer *dealer, const struct pool *pool)
{
    const struct round round = make_round(dealer, pool, 0);
    free(round.turns);
    return round.slots;
}

/* A program without a count fills its slots, unless it shares them with others. */
static int count_ranks(struct dealer *dealer, struct world *world)
{
    const struct plan *plan = dealer->plan;
    uint64_t size = 0;
    for (uint32_t i = 0; i < world->app_count; i++) {
        uint64_t count = plan->options->sections[i].count;
        if (count == 0 && plan->pinned.count)
            count = world->app_count == 1 ? plan->pinned.count : 1;
        else if (count == 0 && plan->own_pools[i].count)
            count = count_slots(dealer, &plan->own_pools[i]);
        else if (count == 0)
            count = world->app_count == 1 ? count_slots(dealer, &plan->pool) : 1;
        if (count == 0)
            return error_set(dealer->error, "the hosts have no slots");
        if ((size += count) > MOST_RANKS)
            return error_set(dealer->error, "a job has at most %d ranks", MOST_RANKS);
        world->apps[i].count = (uint32_t)count;
    }
    world->size = (uint32_t)size;
    return 0;
}

static int map_pinned(struct plan *plan, struct world *world, struct error *error)
{
    if (world->size > plan->pinned.count)
        return error_set(error, "%s has no line for rank %zu", plan->options->policy.rank_file,
                         plan->pinned.count);
    for (uint32_t rank = 0; rank < world->size; rank++) {
        struct host *host = &plan->hosts[world->node_of[rank] = plan->pinned.shares[rank].host];
        if (room_on(host) == 0)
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
        if (plan->own_pools[i].count == 0)
            shared += world->apps[i].count;
        else if (deal(dealer, &plan->own_pools[i], &world->node_of[first], world->apps[i].count) <
                 0)
            return -1;
    }
    uint32_t *hosts = memory_new(shared, sizeof *hosts);
    const int result = shared ? deal(dealer, &plan->pool, hosts, shared) : 0;
    const uint32_t *next = hosts;
    for (uint32_t i = 0, first = 0; i < world->app_count && result == 0; i++) {
        const uint32_t count = world->apps[i].count;
        if (plan->own_pools[i].count == 0) {
            memcpy(&world->node_of[first], next, count * sizeof *next);
            next += count;
        }
        if (dealer->policy->ranking != RANK_AS_MAPPED)
            renumber(dealer, &world->node_of[first], count);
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
        slots = count_slots(dealer, &plan->pool);
    else if (sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        slots = (uint64_t)CPU_COUNT(&cpus);
    return slots > size ? least(slots, MOST_RANKS) : size;
}

int placement_map(struct plan *plan, struct world *world, struct error *error)
{
    struct dealer dealer = {.plan = plan, .policy = &plan->options->policy, .error = error};
    dealer.tally = memory_new(plan->host_count, sizeof *dealer.tally);
    for (uint32_t i = 0; i < plan->host_count; i++)
        plan->hosts[i].ranks = 0;
    int result = count_ranks(&dealer, world);
    if (result == 0) {
        world->node_of = memory_new(world->size, sizeof *world->node_of);
        result = plan->pinned.count ? map_pinned(plan, world, error) : map_pools(&dealer, world);
        world->universe_size = count_universe(&dealer, world->size);
    }
    free(dealer.tally);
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
        result = deal(dealer, &pool, node_of, app->count);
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
    struct dealer dealer = {.plan = plan, .policy = &policy, .error = error};
    dealer.tally = memory_new(plan->host_count, sizeof *dealer.tally);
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
    free(dealer.tally);
    return result;
}
