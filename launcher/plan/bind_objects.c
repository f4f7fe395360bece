/* Binding ranks to the cores, caches or packages of one node. The CPUs of any object are adjacent
 * in a topology, so everything here is a range of positions in it.
 *
 * A *domain* is an object that ranks are mapped to, as with --map-by numa. Each domain is cut into
 * ranges that are as wide as one rank. A rank gets a domain, then a range in it, and is bound to
 * the objects of the --bind-to level that the range touches. */
#include "launcher/plan/bind_objects.h"

#include "common/memory.h"
#include "launcher/text/host_range.h"

#include <stdlib.h>

struct cpu_range {
    uint32_t first;
    uint32_t end;
};

struct domain {
    struct cpu_range cpus;
    uint32_t capacity;
    uint32_t ranks; /* that it has been given */
    uint32_t bound; /* of those, how many have a range so far */
    struct cpu_range *ranges;
    uint32_t range_count;
};

static uint32_t object_at(const struct topology *topology, uint32_t position, enum level level)
{
    return topology->cpus[position].object[level];
}

/* Grows a range until it holds whole objects. */
static struct cpu_range widen(const struct topology *topology, struct cpu_range range,
                              enum level level)
{
    while (range.first > 0 &&
           object_at(topology, range.first - 1, level) == object_at(topology, range.first, level))
        range.first--;
    while (range.end < topology->count &&
           object_at(topology, range.end, level) == object_at(topology, range.end - 1, level))
        range.end++;
    return range;
}

static uint32_t count_objects(const struct topology *topology, struct cpu_range range,
                              enum level level)
{
    return object_at(topology, range.end - 1, level) - object_at(topology, range.first, level) + 1;
}

/* Where the `count` objects from `first` on end, or `end` if that is sooner. */
static uint32_t skip_objects(const struct topology *topology, uint32_t first, uint32_t end,
                             enum level level, uint32_t count)
{
    uint32_t at = first;
    while (at < end && object_at(topology, at, level) - object_at(topology, first, level) < count)
        at++;
    return at;
}

static uint32_t width_of(const struct policy *policy)
{
    return policy->width ? policy->width : 1;
}

/* Lists the domains that have room for a rank, and returns their number. */
static uint32_t find_domains(const struct policy *policy, const struct topology *topology,
                             struct domain *domains)
{
    uint32_t count = 0;
    for (struct cpu_range cpus = {0}; cpus.end < topology->count; cpus.first = cpus.end) {
        cpus.end = skip_objects(topology, cpus.first, topology->count, policy->map_level, 1);
        uint32_t capacity =
            count_objects(topology, cpus, policy_cpu_level(policy)) / width_of(policy);
        if (capacity > 0)
            domains[count++] = (struct domain){.cpus = cpus, .capacity = capacity};
    }
    return count;
}

uint32_t bind_objects_capacity(const struct policy *policy, const struct topology *topology)
{
    struct domain *domains = memory_new(topology->count, sizeof *domains);
    uint32_t capacity = 0;
    for (uint32_t i = find_domains(policy, topology, domains); i-- > 0;)
        capacity += domains[i].capacity;
    free(domains);
    return capacity;
}

/* Cuts a domain into ranges, none of which spans two objects of level `within`. */
static void cut_ranges(const struct policy *policy, const struct topology *topology,
                       struct domain *domain, enum level within)
{
    const enum level unit = policy_cpu_level(policy);
    domain->range_count = 0;
    for (struct cpu_range part = {0, domain->cpus.first}; part.end < domain->cpus.end;) {
        part = (struct cpu_range){part.end,
                                  skip_objects(topology, part.end, domain->cpus.end, within, 1)};
        struct cpu_range range = {.end = part.first};
        for (uint32_t left = count_objects(topology, part, unit) / width_of(policy); left > 0;
             left--) {
            range.first = range.end;
            range.end = skip_objects(topology, range.first, part.end, unit, width_of(policy));
            domain->ranges[domain->range_count++] = range;
        }
    }
}

/* Gives the ranks to the domains round-robin. A full domain is skipped until all are full. */
static void choose_domains(const struct policy *policy, struct domain *domains,
                           uint32_t domain_count, uint32_t *domain_of, uint32_t count)
{
    uint32_t capacity = 0;
    for (uint32_t i = 0; i < domain_count; i++)
        capacity += domains[i].capacity;
    for (uint32_t rank = 0; rank < count; rank++) {
        const uint32_t filling = rank / capacity + 1; /* the first, unless all have been full */
        uint32_t next = rank % capacity == 0 ? 0 : (domain_of[rank - 1] + 1) % domain_count;
        if (policy->per_object)
            next = rank / policy->per_object % domain_count;
        else
            while (domains[next].ranks == domains[next].capacity * filling)
                next = (next + 1) % domain_count;
        domain_of[rank] = next;
        domains[next].ranks++;
    }
}

/* Changes which rank is in which domain, but not how many each has. */
static void renumber(const struct policy *policy, const struct domain *domains,
                     uint32_t domain_count, uint32_t *domain_of, uint32_t count)
{
    uint32_t rank = 0;
    if (policy->ranking == RANK_BY_FILL) {
        for (uint32_t i = 0; i < domain_count; i++)
            for (uint32_t j = 0; j < domains[i].ranks; j++)
                domain_of[rank++] = i;
    } else if (policy->ranking == RANK_BY_OBJECT || policy->ranking == RANK_BY_SPAN) {
        for (uint32_t turn = 0; rank < count; turn++)
            for (uint32_t i = 0; i < domain_count; i++)
                if (turn < domains[i].ranks)
                    domain_of[rank++] = i;
    }
}

static void add_binding(const struct topology *topology, struct cpu_range range,
                        struct list *bindings)
{
    uint32_t *numbers = memory_new(range.end - range.first, sizeof *numbers);
    for (uint32_t i = range.first; i < range.end; i++)
        numbers[i - range.first] = topology->cpus[i].number;
    list_adopt(bindings, host_range_fold_numbers(numbers, range.end - range.first));
    free(numbers);
}

/* Ranks that are bound to objects larger than a core are spread out, so that they share evenly. */
static struct cpu_range next_range(const struct policy *policy, struct domain *domain)
{
    const uint64_t index = domain->bound++;
    if (policy->bind_level > LEVEL_CORE && !policy->width)
        return domain->ranges[index * domain->range_count / domain->ranks];
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every domain has a range */
    return domain->ranges[index % domain->range_count];
}

static enum bind_result bind_to_objects(const struct policy *policy,
                                        const struct topology *topology, uint32_t count,
                                        struct list *bindings, struct error *error)
{
    struct domain *domains = memory_new(topology->count, sizeof *domains);
    const uint32_t domain_count = find_domains(policy, topology, domains);
    if (domain_count == 0) {
        free(domains);
        error_set(error, "each rank is to have %u %ss, but no %s has that many to give",
                  width_of(policy), policy_level_name(policy_cpu_level(policy)),
                  policy_level_name(policy->map_level));
        return BOUND_FAILED;
    }
    uint32_t *domain_of = memory_new(count, sizeof *domain_of);
    struct cpu_range *ranges = memory_new(topology->count, sizeof *ranges);
    choose_domains(policy, domains, domain_count, domain_of, count);
    renumber(policy, domains, domain_count, domain_of, count);
    bool overloaded = false;
    for (struct domain *domain = domains; domain < domains + domain_count; domain++) {
        domain->ranges = &ranges[domain->cpus.first];
        cut_ranges(policy, topology, domain, LEVEL_PACKAGE);
        if (domain->range_count < domain->ranks) /* better to span packages than to share */
            cut_ranges(policy, topology, domain, LEVEL_NODE);
        overloaded |= domain->range_count < domain->ranks;
    }
    for (uint32_t rank = 0; rank < count; rank++) {
        const struct cpu_range range = next_range(policy, &domains[domain_of[rank]]);
        add_binding(topology, widen(topology, range, policy->bind_level), bindings);
    }
    free(ranges);
    free(domain_of);
    free(domains);
    return overloaded ? BOUND_SHARED : BOUND_APART;
}

static int by_number(const void *one, const void *other)
{
    return (int)((const struct topology_cpu *)one)->number -
           (int)((const struct topology_cpu *)other)->number;
}

/* Cray's launcher sees a node as a plain row of CPUs, in the operating system's order. */
static enum bind_result bind_to_depth(const struct policy *policy, const struct topology *topology,
                                      uint32_t count, struct list *bindings, struct error *error)
{
    const struct topology row = {memory_new(topology->count, sizeof *row.cpus), topology->count};
    for (uint32_t i = 0; i < row.count; i++)
        row.cpus[i].number = topology->cpus[i].number;
    qsort(row.cpus, row.count, sizeof *row.cpus, by_number);
    for (uint32_t i = 0; i < row.count; i++)
        row.cpus[i].object[LEVEL_THREAD] = i;
    const struct policy in_order = {.map_level = LEVEL_NODE,
                                    .binding = BIND_TO_OBJECT,
                                    .bind_level = LEVEL_THREAD,
                                    .width = policy->width};
    const enum bind_result result = bind_to_objects(&in_order, &row, count, bindings, error);
    free(row.cpus);
    return result;
}

enum bind_result bind_objects(const struct policy *policy, const struct topology *topology,
                              uint32_t count, struct list *bindings, struct error *error)
{
    if (policy->binding == BIND_TO_DEPTH)
        return bind_to_depth(policy, topology, count, bindings, error);
    return bind_to_objects(policy, topology, count, bindings, error);
}
