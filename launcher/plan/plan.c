/* The steps of planning: find the hosts (pools.c), map ranks to hosts (mapper.c), and bind ranks to
 * CPUs (binding.c). This file decides how many ranks each program has, and which pool they come
 * from. */
#include "launcher/plan/plan.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/binding.h"
#include "launcher/plan/cpu_set.h"
#include "launcher/plan/hosts.h"
#include "launcher/plan/mapper.h"
#include "launcher/plan/pools.h"
#include "launcher/plan/spawn_map.h"
#include "protocol/message.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A program without a count fills its slots, unless it shares them with others. */
static uint64_t count_app_ranks(struct mapper *mapper, size_t app_index)
{
    const struct plan *plan = mapper->plan;
    const bool is_alone = plan->options->app_count == 1;
    if (plan->options->apps[app_index].count)
        return plan->options->apps[app_index].count;
    if (plan->pinned.count)
        return is_alone ? plan->pinned.count : 1;
    if (plan->own_pools[app_index].count)
        return mapper_count_slots(mapper, &plan->own_pools[app_index]);
    return is_alone ? mapper_count_slots(mapper, &plan->pool) : 1;
}

static int count_ranks(struct mapper *mapper, struct world *world)
{
    world->size = 0;
    for (uint32_t i = 0; i < world->app_count; i++) {
        const uint64_t count = count_app_ranks(mapper, i);
        if (count == 0)
            return error_set(mapper->error, "the hosts have no slots");
        if (world->size + count > MOST_RANKS)
            return error_set(mapper->error, "a job has at most %d ranks", MOST_RANKS);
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
        world->node_of[rank] = plan->pinned.entries[rank].host;
        struct host *host = &plan->hosts[world->node_of[rank]];
        if (mapper_room_on(host) == 0)
            return error_set(error, "host %s takes at most %u ranks", host->name, host->ranks);
        host->ranks++;
    }
    return 0;
}

/* Programs with hosts of their own go first, so that the others find the slots that are left. */
static int map_pools(struct mapper *mapper, struct world *world)
{
    const struct plan *plan = mapper->plan;
    uint32_t shared = 0;
    for (uint32_t i = 0, first = 0; i < world->app_count; first += world->apps[i++].count) {
        const struct pool *own = &plan->own_pools[i];
        if (own->count == 0)
            shared += world->apps[i].count;
        else if (mapper_assign(mapper, own, &world->node_of[first], world->apps[i].count) < 0)
            return -1;
    }
    uint32_t *hosts = memory_new(shared, sizeof *hosts);
    const int result = shared ? mapper_assign(mapper, &plan->pool, hosts, shared) : 0;
    const uint32_t *next = hosts;
    for (uint32_t i = 0, first = 0; i < world->app_count && result == 0; i++) {
        const uint32_t count = world->apps[i].count;
        if (plan->own_pools[i].count == 0) {
            memcpy(&world->node_of[first], next, count * sizeof *next);
            next += count;
        }
        if (mapper->policy->ranking != RANK_AS_MAPPED)
            mapper_renumber(mapper, &world->node_of[first], count);
        first += count;
    }
    free(hosts);
    return result;
}

static uint32_t count_universe(struct mapper *mapper, uint32_t size)
{
    const struct plan *plan = mapper->plan;
    if (plan->options->universe_size)
        return plan->options->universe_size;
    uint64_t slots = 0;
    cpu_set_t cpus;
    if (!plan->hosts_are_implied || plan->pool.counted)
        slots = mapper_count_slots(mapper, &plan->pool);
    else if (sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        slots = (uint64_t)CPU_COUNT(&cpus);
    return slots > size ? (uint32_t)MIN(slots, MOST_RANKS) : size;
}

/* Fills in `node_of`, `size`, `universe_size` and the apps' counts. Starts afresh on each call. */
static int map_world(struct plan *plan, struct world *world, struct error *error)
{
    struct mapper mapper = mapper_create(plan, &plan->options->policy, error);
    for (uint32_t i = 0; i < plan->host_count; i++)
        plan->hosts[i].ranks = 0;
    int result = count_ranks(&mapper, world);
    if (result == 0) {
        world->node_of = memory_new(world->size, sizeof *world->node_of);
        result = plan->pinned.count ? map_pinned(plan, world, error) : map_pools(&mapper, world);
        world->universe_size = count_universe(&mapper, world->size);
    }
    mapper_clear(&mapper);
    return result;
}

static bool counts_by_topology(const struct plan *plan)
{
    const struct options *options = plan->options;
    const bool rank_per_core = plan->hosts_are_implied && options->app_count == 1 &&
                               !options->apps[0].count && !options->policy.per_node &&
                               !plan->pool.counted;
    return rank_per_core || policy_counts_by_topology(&options->policy);
}

static int map_first_world(struct plan *plan, struct world *world, struct error *error)
{
    const struct options *options = plan->options;
    for (size_t i = 0; i < options->app_count; i++) {
        struct app *app = world_add_app(world);
        list_extend(&app->argv, options->apps[i].argv.items);
        list_extend(&app->environment, options->apps[i].environment.items);
        app->directory = text_copy(options->apps[i].directory);
        if (options->apps[i].process_set)
            list_format(&app->hints, HINT_PROCESS_SET "=%s", options->apps[i].process_set);
    }
    if (map_world(plan, world, error) < 0)
        return -1;
    if (options->stdin_rank != START_NO_RANK && options->stdin_rank >= world->size)
        return error_set(error, "%s: there is no rank %u among %u",
                         options->pty_rank == START_NO_RANK ? "--stdin" : "--pty",
                         options->stdin_rank, world->size);
    return 0;
}

static void need_pool(struct plan *plan, const struct pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        plan->hosts[pool->entries[i].host].needed |= pool->entries[i].slots > 0;
}

/* A trial run, which shows the errors and the hosts that get ranks. */
static int need_hosts_with_ranks(struct plan *plan, struct error *error)
{
    struct finding *earlier = plan->warnings;
    struct world world = {0};
    plan->warnings = NULL;
    const int result = map_first_world(plan, &world, error);
    for (uint32_t i = 0; i < plan->host_count; i++)
        plan->hosts[i].needed = plan->hosts[i].ranks > 0;
    world_clear(&world);
    finding_destroy(plan->warnings);
    plan->warnings = earlier;
    return result;
}

int plan_create(struct plan *plan, const struct options *options, const struct list *environment,
                struct error *error)
{
    *plan = (struct plan){.options = options};
    hosts_init(plan);
    if (pools_gather(plan, environment, error) < 0)
        return -1;
    const bool undecided = counts_by_topology(plan);
    plan->needs_topologies = undecided || binding_is_wanted(plan);
    if (!undecided && need_hosts_with_ranks(plan, error) < 0)
        return -1;
    if (undecided || options->mode == MODE_CHECK || options->skips_bad_nodes) {
        need_pool(plan, &plan->pool);
        for (size_t i = 0; i < options->app_count; i++)
            need_pool(plan, &plan->own_pools[i]);
    }
    for (uint32_t i = 0; i < plan->host_count; i++)
        if (plan->hosts[i].needed)
            return 0;
    return error_set(error, "the hosts have no slots");
}

static bool has_host(const struct pool *pool, uint32_t host)
{
    for (size_t i = 0; i < pool->count; i++)
        if (pool->entries[i].host == host)
            return true;
    return false;
}

bool plan_may_run(const struct plan *plan, size_t app_index, uint32_t host)
{
    const struct pool *own = &plan->own_pools[app_index];
    /* A rank file may name hosts that no list does. */
    return has_host(own->count ? own : &plan->pool, host) || has_host(&plan->pinned, host);
}

static void name_nodes(const struct plan *plan, struct world *world)
{
    list_clear(&world->node_names);
    for (uint32_t i = 0; i < plan->host_count; i++)
        list_add(&world->node_names, plan->hosts[i].name);
}

static void name_policy(const struct policy *policy, struct world *world)
{
    static const char *const rankings[] = {[RANK_BY_SLOT] = "slot",
                                           [RANK_BY_NODE] = "node",
                                           [RANK_BY_FILL] = "fill",
                                           [RANK_BY_SPAN] = "span"};
    const char *mapping = policy->mapping == MAP_BY_OBJECT ? policy_level_name(policy->map_level)
                          : policy->mapping == MAP_BY_NODE ? "node"
                                                           : "slot";
    list_clear(&world->policy);
    list_add(&world->policy, mapping);
    list_add(&world->policy, policy->ranking == RANK_AS_MAPPED ? mapping
                             : policy->ranking == RANK_BY_OBJECT
                                 ? policy_level_name(policy->rank_level)
                                 : rankings[policy->ranking]);
    list_add(&world->policy, policy->binding <= BIND_NONE ? "none"
                             : policy->binding == BIND_TO_OBJECT
                                 ? policy_level_name(policy->bind_level)
                                 : "cpulist");
}

/* A topology comes from another machine, and binding relies on its order: at each level, the
 * objects count up from 0 without a gap. */
static bool is_usable(const struct topology *topology)
{
    for (int level = 0; level < LEVEL_COUNT; level++) {
        for (uint32_t i = 0, last = 0; i < topology->count; i++) {
            const uint32_t object = topology->cpus[i].object[level];
            if (object != last && (i == 0 || object != last + 1))
                return false;
            last = object;
        }
    }
    return topology->count > 0;
}

static int map_and_bind(struct plan *plan, struct placement *placement, struct error *error)
{
    if (map_first_world(plan, &placement->world, error) < 0)
        return -1;
    name_nodes(plan, &placement->world);
    name_policy(&plan->options->policy, &placement->world);
    plan->universe_size = placement->world.universe_size;
    return binding_is_wanted(plan) ? binding_assign(plan, placement, error) : 0;
}

/* The whole topologies come back afterwards, so that displays give the cores their true numbers. */
static int place_within_cpu_set(struct plan *plan, struct placement *placement, struct error *error)
{
    struct topology *whole = memory_new(plan->host_count, sizeof *whole);
    int result = 0;
    for (uint32_t i = 0; i < plan->host_count; i++) {
        struct host *host = &plan->hosts[i];
        whole[i] = host->topology;
        host->topology = (struct topology){0};
        if (result == 0 && host->needed &&
            cpu_set_select(&plan->options->policy, &whole[i], &host->topology, error) < 0)
            result = error_prefix(error, "%s", host->name);
    }
    if (result == 0)
        result = map_and_bind(plan, placement, error);
    for (uint32_t i = 0; i < plan->host_count; i++) {
        free(plan->hosts[i].topology.cpus);
        plan->hosts[i].topology = whole[i];
    }
    free(whole);
    return result;
}

static int place(struct plan *plan, struct placement *placement, struct error *error)
{
    for (uint32_t i = 0; plan->needs_topologies && i < plan->host_count; i++)
        if (plan->hosts[i].needed && !is_usable(&plan->hosts[i].topology))
            return error_set(error, "%s reports no usable CPUs", plan->hosts[i].name);
    return plan->options->policy.cpu_set.count ? place_within_cpu_set(plan, placement, error)
                                               : map_and_bind(plan, placement, error);
}

int plan_place(struct plan *plan, struct placement *placement, struct error *error)
{
    *placement = (struct placement){0};
    if (place(plan, placement, error) == 0)
        return 0;
    world_clear(&placement->world);
    list_clear(&placement->bindings);
    return -1;
}

int plan_place_spawn(struct plan *plan, struct placement *placement, uint32_t parent_host,
                     struct error *error)
{
    name_nodes(plan, &placement->world);
    struct policy policy = {0};
    spawn_map_read_policy(&placement->world.apps[0], &policy);
    name_policy(&policy, &placement->world);
    return spawn_map_world(plan, &placement->world, parent_host, error);
}

void plan_free_slot(struct plan *plan, uint32_t host, bool was_spawned)
{
    plan->hosts[host].ranks--;
    plan->hosts[host].spawned -= was_spawned;
}

void plan_lose_host(struct plan *plan, uint32_t host)
{
    plan->hosts[host].is_lost = true;
}

void plan_clear(struct plan *plan)
{
    pools_clear(plan);
    hosts_clear(plan);
    finding_destroy(plan->warnings);
    *plan = (struct plan){0};
}
