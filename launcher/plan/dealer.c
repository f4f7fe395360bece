/* Dealing ranks to hosts. A pool and the policy make a *round*: so many ranks for each host, in
 * order. Rounds are dealt until no rank is left. Work is in proportion to the pool and the ranks,
 * never to all hosts, since a job may have a pool for each rank. */
#include "launcher/plan/dealer.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/seating.h"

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

/* All 0 between uses. */
struct host_notes {
    uint32_t position; /* where it was first seen, from 1 */
    uint32_t slots;    /* these two are for skip_taken */
    uint32_t skipped;
    uint32_t ranks; /* and these for dealer_renumber */
    uint32_t stride;
};

struct dealer dealer_create(struct plan *plan, const struct policy *policy, struct error *error)
{
    return (struct dealer){.plan = plan,
                           .policy = policy,
                           .notes = memory_new(plan->host_count, sizeof(struct host_notes)),
                           .error = error};
}

void dealer_clear(struct dealer *dealer)
{
    free(dealer->notes);
}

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

static bool alternates(const struct policy *policy)
{
    return policy->mapping == MAP_BY_NODE || policy->span;
}

/* One turn for each share that has slots; or for each host, if the policy speaks of whole hosts. */
static struct round list_turns(struct dealer *dealer, const struct pool *pool)
{
    const struct policy *policy = dealer->policy;
    const bool merge = alternates(policy) || policy->per_node || policy_counts_by_shape(policy);
    struct round round = {.turns = memory_new(pool->count, sizeof *round.turns)};
    for (const struct share *share = pool->shares; share < pool->shares + pool->count; share++) {
        uint32_t *position = &dealer->notes[share->host].position;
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
        dealer->notes[round.turns[i].host].position = 0;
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
    const uint32_t capacity = seating_capacity(policy, shape);
    if (capacity == 0)
        return 1;
    return whole_machine ? capacity : least(turn.slots, capacity);
}

static bool has_counts(const struct policy *policy, const struct pool *pool)
{
    return pool->counted || policy->per_node || policy->per_object;
}

/* Hosts without counts share `wanted` ranks evenly. It is 0 if the slots are to decide it. */
static struct round make_round(struct dealer *dealer, const struct pool *pool, uint32_t wanted)
{
    const struct policy *policy = dealer->policy;
    struct round round = list_turns(dealer, pool);
    for (size_t i = 0; i < round.count; i++) {
        struct turn *turn = &round.turns[i];
        if (wanted && !has_counts(policy, pool))
            turn->slots = (uint32_t)(wanted / round.count + (i < wanted % round.count));
        else
            turn->slots = adjust_slots(dealer, pool, *turn);
        if (alternates(policy))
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
    struct host_notes *notes = dealer->notes;
    uint32_t full_rounds = UINT32_MAX;
    for (const struct turn *turn = round->turns; turn < end; turn++)
        notes[turn->host].slots = least((uint64_t)notes[turn->host].slots + turn->slots, INT32_MAX);
    for (const struct turn *turn = round->turns; turn < end; turn++)
        full_rounds = least(full_rounds, hosts[turn->host].ranks / notes[turn->host].slots);
    for (struct turn *turn = round->turns; turn < end; turn++) {
        struct host_notes *own = &notes[turn->host];
        const uint32_t taken = hosts[turn->host].ranks - full_rounds * own->slots - own->skipped;
        turn->left = turn->slots - least(turn->slots, taken);
        own->skipped += turn->slots - turn->left;
    }
    for (const struct turn *turn = round->turns; turn < end; turn++)
        notes[turn->host] = (struct host_notes){0};
}

uint32_t dealer_room_on(const struct host *host)
{
    const uint32_t limit = least(host->limit ? host->limit : UINT32_MAX, MOST_RANKS_PER_NODE);
    return limit - least(limit, host->ranks - host->spawned);
}

/* Deals one round, or less, and returns the number of ranks. The turns are gone through again and
 * again, each taking a stride at a time, and a turn drops out once it can take no more. */
static uint32_t deal_round(struct host *hosts, const struct round *round, uint32_t *node_of,
                           uint32_t wanted)
{
    struct turn *waiting = memory_new(round->count, sizeof *waiting);
    memcpy(waiting, round->turns, round->count * sizeof *waiting);
    uint32_t dealt = 0;
    for (size_t count = round->count; count > 0 && dealt < wanted;) {
        size_t kept = 0;
        for (struct turn *turn = waiting; turn < waiting + count; turn++) {
            struct host *host = &hosts[turn->host];
            const uint32_t taken =
                least(least(turn->left, turn->stride), least(dealer_room_on(host), wanted - dealt));
            for (uint32_t i = 0; i < taken; i++)
                node_of[dealt++] = turn->host;
            host->ranks += taken;
            turn->left -= taken;
            if (turn->left > 0 && taken > 0)
                waiting[kept++] = *turn;
        }
        count = kept;
    }
    free(waiting);
    return dealt;
}

/* Gives each turn all its slots again, and forgets the hosts that are full. */
static void renew_round(const struct host *hosts, struct round *round)
{
    size_t open = 0;
    for (struct turn *turn = round->turns; turn < round->turns + round->count; turn++) {
        turn->left = turn->slots;
        if (turn->slots > 0 && dealer_room_on(&hosts[turn->host]) > 0)
            round->turns[open++] = *turn;
    }
    round->count = open;
}

static int note_crowding(struct dealer *dealer, uint32_t wanted, uint32_t slots)
{
    if (dealer->policy->crowding == CROWDING_REFUSED)
        return error_set(dealer->error, "%u ranks do not fit %u slot%s without oversubscribing",
                         wanted, slots, text_plural(slots));
    if (dealer->policy->crowding == CROWDING_WARNS && !dealer->has_warned)
        finding_append(
            &dealer->plan->warnings,
            finding_as_warning(finding_create("plan", "oversubscribed", "",
                                              "%u ranks for %u slot%s: going round the hosts again "
                                              "(--oversubscribe says that this is meant)",
                                              wanted, slots, text_plural(slots))));
    dealer->has_warned = true;
    return 0;
}

int dealer_deal(struct dealer *dealer, const struct pool *pool, uint32_t *node_of, uint32_t wanted)
{
    struct round round = make_round(dealer, pool, wanted);
    if (has_counts(dealer->policy, pool))
        skip_taken(dealer, &round);
    uint32_t dealt = 0;
    while (dealt < wanted && round.count > 0) {
        dealt += deal_round(dealer->plan->hosts, &round, node_of + dealt, wanted - dealt);
        renew_round(dealer->plan->hosts, &round);
    }
    free(round.turns);
    if (round.slots == 0)
        return error_set(dealer->error, "the hosts have no slots");
    if (dealt < wanted)
        return error_set(dealer->error,
                         "only %u of %u ranks fit: a host takes no more than its max_slots, and "
                         "never more than %d",
                         dealt, wanted, MOST_RANKS_PER_NODE);
    return wanted > round.slots ? note_crowding(dealer, wanted, (uint32_t)round.slots) : 0;
}

/* Ranks are renumbered by going over their hosts in passes, and taking a stride from each. */
struct sort_key {
    uint32_t pass;
    uint32_t order; /* of its host, by first appearance */
    uint32_t host;
};

static int by_pass_and_order(const void *first, const void *second)
{
    const struct sort_key *one = first;
    const struct sort_key *other = second;
    return one->pass != other->pass ? (int)one->pass - (int)other->pass
                                    : (int)one->order - (int)other->order;
}

static uint32_t ranking_stride(const struct dealer *dealer, uint32_t host)
{
    if (dealer->policy->ranking == RANK_BY_SPAN)
        return span_stride(dealer, host);
    return dealer->policy->ranking == RANK_BY_NODE ? 1 : UINT32_MAX;
}

void dealer_renumber(struct dealer *dealer, uint32_t *node_of, uint32_t count)
{
    struct sort_key *keys = memory_new(count, sizeof *keys);
    for (uint32_t i = 0; i < count; i++) {
        struct host_notes *own = &dealer->notes[node_of[i]];
        if (own->ranks == 0)
            *own = (struct host_notes){.position = i + 1,
                                       .stride = ranking_stride(dealer, node_of[i])};
        keys[i] = (struct sort_key){own->ranks++ / own->stride, own->position, node_of[i]};
    }
    qsort(keys, count, sizeof *keys, by_pass_and_order);
    for (uint32_t i = 0; i < count; i++) {
        node_of[i] = keys[i].host;
        dealer->notes[node_of[i]] = (struct host_notes){0};
    }
    free(keys);
}

uint64_t dealer_count_slots(struct dealer *dealer, const struct pool *pool)
{
    const struct round round = make_round(dealer, pool, 0);
    free(round.turns);
    return round.slots;
}
