/* The steps of planning, in order: hosts, then ranks to hosts, then ranks to CPUs. */
#include "launcher/plan/plan.h"

#include "common/text.h"
#include "launcher/plan/binding.h"
#include "launcher/plan/hosts.h"
#include "launcher/plan/placement.h"
#include "launcher/plan/pools.h"
#include "transport/start.h"

static bool counts_by_shape(const struct plan *plan)
{
    const struct options *options = plan->options;
    const bool rank_per_core = plan->hosts_are_implied && options->section_count == 1 &&
                               !options->sections[0].count && !options->policy.per_node &&
                               !plan->pool.counted;
    return rank_per_core || policy_counts_by_shape(&options->policy);
}

static int map_first_world(struct plan *plan, struct world *world, struct error *error)
{
    const struct options *options = plan->options;
    for (size_t i = 0; i < options->section_count; i++) {
        struct app *app = world_add_app(world);
        list_extend(&app->argv, options->sections[i].argv.items);
        list_extend(&app->environment, options->sections[i].environment.items);
        app->directory = text_copy(options->sections[i].directory);
    }
    if (placement_map(plan, world, error) < 0)
        return -1;
    if (options->stdin_rank != START_NO_RANK && options->stdin_rank >= world->size)
        return error_set(error, "--stdin: there is no rank %u among %u", options->stdin_rank,
                         world->size);
    return 0;
}

static void need_pool(struct plan *plan, const struct pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        plan->hosts[pool->shares[i].host].needed |= pool->shares[i].slots > 0;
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
    const bool undecided = counts_by_shape(plan);
    plan->needs_shapes = undecided || binding_is_wanted(plan);
    if (!undecided && need_hosts_with_ranks(plan, error) < 0)
        return -1;
    if (undecided || options->mode == MODE_CHECK) {
        need_pool(plan, &plan->pool);
        for (size_t i = 0; i < options->section_count; i++)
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
        if (pool->shares[i].host == host)
            return true;
    return false;
}

bool plan_may_run(const struct plan *plan, size_t section, uint32_t host)
{
    const struct pool *own = &plan->own_pools[section];
    /* A rank file may name hosts that no list does. */
    return has_host(own->count ? own : &plan->pool, host) || has_host(&plan->pinned, host);
}

static void name_nodes(const struct plan *plan, struct world *world)
{
    list_clear(&world->node_names);
    for (uint32_t i = 0; i < plan->host_count; i++)
        list_add(&world->node_names, plan->hosts[i].name);
}

/* A shape comes from another machine, and binding relies on its order: at each level, the objects
 * count up from 0 without a gap. */
static bool is_usable(const struct shape *shape)
{
    for (int level = 0; level < LEVEL_COUNT; level++) {
        for (uint32_t i = 0, last = 0; i < shape->count; i++) {
            const uint32_t object = shape->cpus[i].object[level];
            if (object != last && (i == 0 || object != last + 1))
                return false;
            last = object;
        }
    }
    return shape->count > 0;
}

static int place(struct plan *plan, struct placement *placement, struct error *error)
{
    for (uint32_t i = 0; plan->needs_shapes && i < plan->host_count; i++)
        if (plan->hosts[i].needed && !is_usable(&plan->hosts[i].shape))
            return error_set(error, "%s reports no usable CPUs", plan->hosts[i].name);
    if (map_first_world(plan, &placement->world, error) < 0)
        return -1;
    name_nodes(plan, &placement->world);
    plan->universe_size = placement->world.universe_size;
    return binding_is_wanted(plan) ? binding_assign(plan, placement, error) : 0;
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

int plan_place_spawn(struct plan *plan, struct placement *placement, struct error *error)
{
    name_nodes(plan, &placement->world);
    placement->world.universe_size = plan->universe_size;
    return placement_map_spawn(plan, &placement->world, error);
}

void plan_clear(struct plan *plan)
{
    pools_clear(plan);
    hosts_clear(plan);
    finding_destroy(plan->warnings);
    *plan = (struct plan){0};
}
