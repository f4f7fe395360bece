/* Mapping ranks to hosts. A pool and the policy give a *round*: a list of turns, each with a host
 * and a number of ranks. Rounds repeat until every rank has a host.
 *
 * The work grows with the pool and the ranks, never with all hosts, because a job may have a pool
 * for each rank. */
#include "launcher/plan/mapper.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/bind_objects.h"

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
struct host_scratch {
    uint32_t position; /* where it was first seen, from 1 */
    uint32_t slots;    /* these two are for skip_taken */
    uint32_t skipped;
    uint32_t ranks; /* and these for mapper_renumber */
    uint32_t stride;
};

struct mapper mapper_create(struct plan *plan, const struct policy *policy, struct error *error)
{
    return (struct mapper){.plan = plan,
                           .policy = policy,
                           .scratch = memory_new(plan->host_count, sizeof(struct host_scratch)),
                           .error = error};
}

void mapper_clear(struct mapper *mapper)
{
    free(mapper->scratch);
}

static uint32_t min_u32(uint64_t one, uint64_t other)
{
    return (uint32_t)(one < other ? one : other);
}

/* How many ranks a host takes in one turn, when the objects of all hosts are served in turn. */
static uint32_t span_stride(const struct mapper *mapper, uint32_t host)
{
    if (mapper->policy->mapping != MAP_BY_OBJECT)
        return 1;
    return topology_count(&mapper->plan->hosts[host].topology, mapper->policy->map_level);
}

static bool alternates(const struct policy *policy)
{
    return policy->mapping == MAP_BY_NODE || policy->span;
}

/* One turn for each pool entry that has slots; or for each host, if the policy counts whole
 * hosts. */
static struct round list_turns(struct mapper *mapper, const struct pool *pool)
{
    const struct policy *policy = mapper->policy;
    const bool merge = alternates(policy) || policy->per_node || policy_counts_by_topology(policy);
    struct round round = {.turns = memory_new(pool->count, sizeof *round.turns)};
    for (const struct pool_entry *entry = pool->entries; entry < pool->entries + pool->count;
         entry++) {
        uint32_t *position = &mapper->scratch[entry->host].position;
        if (entry->slots == 0)
            continue;
        if (!merge || *position == 0) {
            round.turns[round.count++] = (struct turn){.host = entry->host, .stride = UINT32_MAX};
            *position = (uint32_t)round.count;
        }
        struct turn *turn = &round.turns[*position - 1];
        turn->slots = min_u32((uint64_t)turn->slots + entry->slots, MOST_RANKS);
    }
    for (size_t i = 0; i < round.count; i++)
        mapper->scratch[round.turns[i].host].position = 0;
    return round;
}

/* The slots of a host, given those that its pool gives it. */
static uint32_t adjust_slots(const struct mapper *mapper, const struct pool *pool, struct turn turn)
{
    const struct policy *policy = mapper->policy;
    const struct topology *topology = &mapper->plan->hosts[turn.host].topology;
    const bool whole_machine =
        mapper->plan->hosts_are_implied && pool == &mapper->plan->pool && !pool->counted;
    if (policy->per_node)
        return policy->per_node;
    if (policy->per_object)
        return policy->per_object * topology_count(topology, policy->map_level);
    if (policy->width <= 1 && !whole_machine)
        return turn.slots;
    /* A host that cannot hold even one rank gets one, and binding it will say why not. */
    const uint32_t capacity = bind_objects_capacity(policy, topology);
    if (capacity == 0)
        return 1;
    return whole_machine ? capacity : min_u32(turn.slots, capacity);
}

static bool has_counts(const struct policy *policy, const struct pool *pool)
{
    return pool->counted || policy->per_node || policy->per_object;
}

/* Hosts without counts share `wanted` ranks evenly. It is 0 if the slots are to decide it. */
static struct round make_round(struct mapper *mapper, const struct pool *pool, uint32_t wanted)
{
    const struct policy *policy = mapper->policy;
    struct round round = list_turns(mapper, pool);
    for (size_t i = 0; i < round.count; i++) {
        struct turn *turn = &round.turns[i];
        if (wanted && !has_counts(policy, pool))
            turn->slots = (uint32_t)(wanted / round.count + (i < wanted % round.count));
        else
            turn->slots = adjust_slots(mapper, pool, *turn);
        if (alternates(policy))
            turn->stride = span_stride(mapper, turn->host);
        turn->left = turn->slots;
        round.slots += turn->slots;
    }
    return round;
}

/* Makes the first round pass over the slots that earlier ranks have taken. */
static void skip_taken(struct mapper *mapper, struct round *round)
{
    const struct host *hosts = mapper->plan->hosts;
    struct turn *const end = round->turns + round->count;
    struct host_scratch *scratch = mapper->scratch;
    uint32_t full_rounds = UINT32_MAX;
    for (const struct turn *turn = round->turns; turn < end; turn++)
        scratch[turn->host].slots =
            min_u32((uint64_t)scratch[turn->host].slots + turn->slots, INT32_MAX);
    for (const struct turn *turn = round->turns; turn < end; turn++)
        full_rounds = min_u32(full_rounds, hosts[turn->host].ranks / scratch[turn->host].slots);
    for (struct turn *turn = round->turns; turn < end; turn++) {
        struct host_scratch *own = &scratch[turn->host];
        const uint32_t taken = hosts[turn->host].ranks - full_rounds * own->slots - own->skipped;
        turn->left = turn->slots - min_u32(turn->slots, taken);
        own->skipped += turn->slots - turn->left;
    }
    for (const struct turn *turn = round->turns; turn < end; turn++)
        scratch[turn->host] = (struct host_scratch){0};
}

uint32_t mapper_room_on(const struct host *host)
{
    const uint32_t limit = min_u32(host->limit ? host->limit : UINT32_MAX, MOST_RANKS_PER_NODE);
    return limit - min_u32(limit, host->ranks - host->spawned);
}

/* Maps at most one round, and returns the number of ranks. It loops over the turns, each taking one
 * stride at a time. A turn drops out when it can take no more. */
static uint32_t assign_round(struct host *hosts, const struct round *round, uint32_t *node_of,
                             uint32_t wanted)
{
    struct turn *waiting = memory_new(round->count, sizeof *waiting);
    memcpy(waiting, round->turns, round->count * sizeof *waiting);
    uint32_t mapped = 0;
    for (size_t count = round->count; count > 0 && mapped < wanted;) {
        size_t kept = 0;
        for (struct turn *turn = waiting; turn < waiting + count; turn++) {
            struct host *host = &hosts[turn->host];
            const uint32_t taken = min_u32(min_u32(turn->left, turn->stride),
                                           min_u32(mapper_room_on(host), wanted - mapped));
            for (uint32_t i = 0; i < taken; i++)
                node_of[mapped++] = turn->host;
            host->ranks += taken;
            turn->left -= taken;
            if (turn->left > 0 && taken > 0)
                waiting[kept++] = *turn;
        }
        count = kept;
    }
    free(waiting);
    return mapped;
}

/* Gives each turn all its slots again, and forgets the hosts that are full. */
static void renew_round(const struct host *hosts, struct round *round)
{
    size_t open = 0;
    for (struct turn *turn = round->turns; turn < round->turns + round->count; turn++) {
        turn->left = turn->slots;
        if (turn->slots > 0 && mapper_room_on(&hosts[turn->host]) > 0)
            round->turns[open++] = *turn;
    }
    round->count = open;
}

static int note_oversubscription(struct mapper *mapper, uint32_t wanted, uint32_t slots)
{
    if (mapper->policy->oversubscription == OVERSUBSCRIPTION_REFUSED)
        return error_set(mapper->error, "%u ranks do not fit %u slot%s without oversubscribing",
                         wanted, slots, text_plural(slots));
    if (mapper->policy->oversubscription == OVERSUBSCRIPTION_WARNS && !mapper->has_warned)
        finding_append(
            &mapper->plan->warnings,
            finding_as_warning(finding_create(STAGE_PLAN, FINDING_OVERSUBSCRIBED, "",
                                              "%u ranks for %u slot%s: going round the hosts again "
                                              "(--oversubscribe says that this is meant)",
                                              wanted, slots, text_plural(slots))));
    mapper->has_warned = true;
    return 0;
}

int mapper_assign(struct mapper *mapper, const struct pool *pool, uint32_t *node_of,
                  uint32_t wanted)
{
    struct round round = make_round(mapper, pool, wanted);
    if (has_counts(mapper->policy, pool))
        skip_taken(mapper, &round);
    uint32_t mapped = 0;
    while (mapped < wanted && round.count > 0) {
        mapped += assign_round(mapper->plan->hosts, &round, node_of + mapped, wanted - mapped);
        renew_round(mapper->plan->hosts, &round);
    }
    free(round.turns);
    if (round.slots == 0)
        return error_set(mapper->error, "the hosts have no slots");
    if (mapped < wanted)
        return error_set(mapper->error,
                         "only %u of %u ranks fit: a host takes no more than its max_slots, and "
                         "never more than %d",
                         mapped, wanted, MOST_RANKS_PER_NODE);
    return wanted > round.slots ? note_oversubscription(mapper, wanted, (uint32_t)round.slots) : 0;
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

static uint32_t ranking_stride(const struct mapper *mapper, uint32_t host)
{
    if (mapper->policy->ranking == RANK_BY_SPAN)
        return span_stride(mapper, host);
    return mapper->policy->ranking == RANK_BY_NODE ? 1 : UINT32_MAX;
}

void mapper_renumber(struct mapper *mapper, uint32_t *node_of, uint32_t count)
{
    struct sort_key *keys = memory_new(count, sizeof *keys);
    for (uint32_t i = 0; i < count; i++) {
        struct host_scratch *own = &mapper->scratch[node_of[i]];
        if (own->ranks == 0)
            *own = (struct host_scratch){.position = i + 1,
                                         .stride = ranking_stride(mapper, node_of[i])};
        keys[i] = (struct sort_key){own->ranks++ / own->stride, own->position, node_of[i]};
    }
    qsort(keys, count, sizeof *keys, by_pass_and_order);
    for (uint32_t i = 0; i < count; i++) {
        node_of[i] = keys[i].host;
        mapper->scratch[node_of[i]] = (struct host_scratch){0};
    }
    free(keys);
}

uint64_t mapper_count_slots(struct mapper *mapper, const struct pool *pool)
{
    const struct round round = make_round(mapper, pool, 0);
    free(round.turns);
    return round.slots;
}
