/* A host that is left out keeps its number, but gets no rank and is not started. */
#include "launcher/plan/leave_out.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/hosts.h"
#include "launcher/plan/mapper.h"
#include "transport/address.h"

#include <inttypes.h>
#include <stdlib.h>

/* Returns whether the pool is as usable as before. */
static bool drop_from(struct pool *pool, const bool *is_out)
{
    size_t kept = 0;
    for (size_t i = 0; i < pool->count; i++)
        if (!is_out[pool->entries[i].host])
            pool->entries[kept++] = pool->entries[i];
    const bool is_usable = kept > 0 || pool->count == 0;
    pool->count = kept;
    return is_usable;
}

/* `advice` follows the error that no host is left. */
static int drop(struct plan *plan, const bool *is_out, const char *option, const char *advice,
                struct error *error)
{
    for (size_t rank = 0; rank < plan->pinned.count; rank++)
        if (is_out[plan->pinned.entries[rank].host])
            return error_set(error, "%s contradicts %s, which puts rank %zu on %s", option,
                             plan->options->policy.rank_file, rank,
                             plan->hosts[plan->pinned.entries[rank].host].name);
    for (uint32_t i = 0; i < plan->host_count; i++)
        plan->hosts[i].needed &= !is_out[i];
    if (!drop_from(&plan->pool, is_out))
        return error_set(error, "%s leaves no host to run on%s", option, advice);
    for (size_t i = 0; i < plan->options->app_count; i++)
        if (!drop_from(&plan->own_pools[i], is_out))
            return error_set(error, "%s leaves no host to run on for program %zu%s", option, i + 1,
                             advice);
    return 0;
}

/* Another port may lead into a container or a tunnel. */
static bool is_own_address(const struct host *host)
{
    union address address;
    return (!host->port || host->port == SSH_PORT) && address_parse(host->name, 0, &address) == 0 &&
           (address_is_in_subnet(&address, "127.0.0.0/8") || address_is_own(host->name));
}

static int drop_launch_host(struct plan *plan, bool *is_out, struct error *error)
{
    const uint32_t named = hosts_find(plan, plan->launch_host);
    for (uint32_t i = 0; i < plan->host_count; i++)
        is_out[i] = i == named || is_own_address(&plan->hosts[i]);
    char *advice = text_format("; name one other than %s", plan->launch_host);
    const int result = drop(plan, is_out, "--nolocal", advice, error);
    free(advice);
    return result;
}

static void warn_of_unknown(struct plan *plan, const struct list *unknown)
{
    char *names = host_range_fold(unknown);
    finding_append(&plan->warnings,
                   finding_as_warning(finding_create(STAGE_PLAN, FINDING_NOTHING_EXCLUDED, names,
                                                     "--exclude: %s %s not among the job's hosts",
                                                     names, unknown->count == 1 ? "is" : "are")));
    free(names);
}

static int drop_excluded(struct plan *plan, bool *is_out, struct error *error)
{
    struct host_list list = {0};
    struct list unknown = {0};
    const bool is_read = host_list_parse(&list, plan->options->excluded_hosts, error) == 0;
    for (size_t i = 0; is_read && i < list.count; i++) {
        const uint32_t host = hosts_find(plan, list.entries[i].name);
        if (host == NO_HOST)
            list_add(&unknown, list.entries[i].name);
        else
            is_out[host] = true;
    }
    if (unknown.count > 0)
        warn_of_unknown(plan, &unknown);
    list_clear(&unknown);
    host_list_clear(&list);
    return is_read ? drop(plan, is_out, "--exclude", "", error) : error_prefix(error, "--exclude");
}

int leave_out_unwanted(struct plan *plan, struct error *error)
{
    bool *is_out = memory_new(plan->host_count, sizeof *is_out);
    int result =
        plan->options->policy.skips_launch_host ? drop_launch_host(plan, is_out, error) : 0;
    if (result == 0 && plan->options->excluded_hosts)
        result = drop_excluded(plan, is_out, error);
    free(is_out);
    return result;
}

/* What the user has asked of one pool. */
struct demand {
    const struct pool *pool;
    uint64_t ranks;
    bool is_bounded; /* by its slots */
};

/* Bare names share any number of ranks. But where each had one at most, that is what was meant. */
static struct demand *list_demands(struct mapper *mapper)
{
    const struct plan *plan = mapper->plan;
    const struct options *options = plan->options;
    const size_t shared = options->app_count;
    struct demand *demands = memory_new(shared + 1, sizeof *demands);
    for (size_t i = 0; i < shared; i++)
        demands[plan->own_pools[i].count ? i : shared].ranks += options->apps[i].count;
    for (size_t i = 0; i <= shared; i++) {
        const struct pool *pool = demands[i].pool = i < shared ? &plan->own_pools[i] : &plan->pool;
        demands[i].is_bounded = options->policy.oversubscription != OVERSUBSCRIPTION_ALLOWED &&
                                (pool->counted || options->policy.per_node ||
                                 options->policy.per_object || demands[i].ranks <= pool->count);
    }
    return demands;
}

int leave_out_bad(struct plan *plan, const bool *is_bad, struct error *error)
{
    struct mapper mapper = mapper_create(plan, &plan->options->policy, error);
    struct demand *demands = list_demands(&mapper);
    int result = drop(plan, is_bad, "--skip-bad-nodes", "", error);
    for (size_t i = 0; i <= plan->options->app_count && result == 0 && !plan->pinned.count; i++) {
        const uint64_t slots = mapper_count_slots(&mapper, demands[i].pool);
        if (demands[i].is_bounded && demands[i].ranks > slots)
            result = error_set(error,
                               "the nodes that work have %" PRIu64 " slot%s for %" PRIu64 " ranks",
                               slots, text_plural(slots), demands[i].ranks);
    }
    free(demands);
    mapper_clear(&mapper);
    return result;
}
