/* Binding ranks to the cores, caches or packages of one node. The CPUs of any object are neighbours
 * in a shape, so everything here is a run of positions in it.
 *
 * The objects that ranks are mapped to are *domains*. Each is cut into *seats*, as wide as one
 * rank. A rank is given a domain, then a seat in it, and is bound to the objects of the binding's
 * level that its seat touches. */
#include "launcher/plan/seating.h"

#include "common/memory.h"
#include "launcher/plan/host_range.h"

#include <stdlib.h>

struct run {
    uint32_t first;
    uint32_t end;
};

struct domain {
    struct run cpus;
    uint32_t capacity;
    uint32_t ranks;  /* that it has been given */
    uint32_t seated; /* of those, so far */
    struct run *seats;
    uint32_t seat_count;
};

static uint32_t object_at(const struct shape *shape, uint32_t position, enum level level)
{
    return shape->cpus[position].object[level];
}

/* Grows a run until it holds whole objects. */
static struct run widen(const struct shape *shape, struct run run, enum level level)
{
    while (run.first > 0 &&
           object_at(shape, run.first - 1, level) == object_at(shape, run.first, level))
        run.first--;
    while (run.end < shape->count &&
           object_at(shape, run.end, level) == object_at(shape, run.end - 1, level))
        run.end++;
    return run;
}

static uint32_t count_objects(const struct shape *shape, struct run run, enum level level)
{
    return object_at(shape, run.end - 1, level) - object_at(shape, run.first, level) + 1;
}

/* Where the `count` objects from `first` on end, or `end` if that is sooner. */
static uint32_t skip_objects(const struct shape *shape, uint32_t first, uint32_t end,
                             enum level level, uint32_t count)
{
    uint32_t at = first;
    while (at < end && object_at(shape, at, level) - object_at(shape, first, level) < count)
        at++;
    return at;
}

static uint32_t width_of(const struct policy *policy)
{
    return policy->width ? policy->width : 1;
}

/* Lists the domains that have room for a rank, and returns their number. */
static uint32_t find_domains(const struct policy *policy, const struct shape *shape,
                             struct domain *domains)
{
    uint32_t count = 0;
    for (struct run cpus = {0}; cpus.end < shape->count; cpus.first = cpus.end) {
        cpus.end = skip_objects(shape, cpus.first, shape->count, policy->map_level, 1);
        uint32_t capacity = count_objects(shape, cpus, policy_cpu_level(policy)) / width_of(policy);
        if (capacity > 0)
            domains[count++] = (struct domain){.cpus = cpus, .capacity = capacity};
    }
    return count;
}

uint32_t seating_capacity(const struct policy *policy, const struct shape *shape)
{
    struct domain *domains = memory_new(shape->count, sizeof *domains);
    uint32_t capacity = 0;
    for (uint32_t i = find_domains(policy, shape, domains); i-- > 0;)
        capacity += domains[i].capacity;
    free(domains);
    return capacity;
}

/* Cuts a domain into seats, none of which spans two objects of level `within`. */
static void cut_seats(const struct policy *policy, const struct shape *shape, struct domain *domain,
                      enum level within)
{
    const enum level unit = policy_cpu_level(policy);
    domain->seat_count = 0;
    for (struct run part = {0, domain->cpus.first}; part.end < domain->cpus.end;) {
        part = (struct run){part.end, skip_objects(shape, part.end, domain->cpus.end, within, 1)};
        struct run seat = {.end = part.first};
        for (uint32_t left = count_objects(shape, part, unit) / width_of(policy); left > 0;
             left--) {
            seat.first = seat.end;
            seat.end = skip_objects(shape, seat.first, part.end, unit, width_of(policy));
            domain->seats[domain->seat_count++] = seat;
        }
    }
}

/* Gives each rank a domain: each in turn, passing over those that are full until all are. */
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

static void add_run(const struct shape *shape, struct run run, struct list *bindings)
{
    uint32_t *numbers = memory_new(run.end - run.first, sizeof *numbers);
    for (uint32_t i = run.first; i < run.end; i++)
        numbers[i - run.first] = shape->cpus[i].number;
    list_adopt(bindings, host_range_fold_numbers(numbers, run.end - run.first));
    free(numbers);
}

/* Ranks that are bound to more than their seats spread out, so that they share evenly. */
static struct run next_seat(const struct policy *policy, struct domain *domain)
{
    const uint64_t index = domain->seated++;
    if (policy->bind_level > LEVEL_CORE && !policy->width)
        return domain->seats[index * domain->seat_count / domain->ranks];
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): find_domains lists none without a seat */
    return domain->seats[index % domain->seat_count];
}

static enum seating bind_to_objects(const struct policy *policy, const struct shape *shape,
                                    uint32_t count, struct list *bindings, struct error *error)
{
    struct domain *domains = memory_new(shape->count, sizeof *domains);
    const uint32_t domain_count = find_domains(policy, shape, domains);
    if (domain_count == 0) {
        free(domains);
        error_set(error, "each rank is to have %u %ss, but no %s has that many to give",
                  width_of(policy), policy_level_name(policy_cpu_level(policy)),
                  policy_level_name(policy->map_level));
        return SEATING_FAILED;
    }
    uint32_t *domain_of = memory_new(count, sizeof *domain_of);
    struct run *seats = memory_new(shape->count, sizeof *seats);
    choose_domains(policy, domains, domain_count, domain_of, count);
    renumber(policy, domains, domain_count, domain_of, count);
    bool overloaded = false;
    for (struct domain *domain = domains; domain < domains + domain_count; domain++) {
        domain->seats = &seats[domain->cpus.first];
        cut_seats(policy, shape, domain, LEVEL_PACKAGE);
        if (domain->seat_count < domain->ranks) /* better to span packages than to share */
            cut_seats(policy, shape, domain, LEVEL_NODE);
        overloaded |= domain->seat_count < domain->ranks;
    }
    for (uint32_t rank = 0; rank < count; rank++) {
        const struct run seat = next_seat(policy, &domains[domain_of[rank]]);
        add_run(shape, widen(shape, seat, policy->bind_level), bindings);
    }
    free(seats);
    free(domain_of);
    free(domains);
    return overloaded ? SEATING_SHARED : SEATING_APART;
}

static int by_number(const void *one, const void *other)
{
    return (int)((const struct shape_cpu *)one)->number -
           (int)((const struct shape_cpu *)other)->number;
}

/* Cray's launcher sees a node as a plain row of CPUs, in the operating system's order. */
static enum seating bind_to_depth(const struct policy *policy, const struct shape *shape,
                                  uint32_t count, struct list *bindings, struct error *error)
{
    const struct shape row = {memory_new(shape->count, sizeof *row.cpus), shape->count};
    for (uint32_t i = 0; i < row.count; i++)
        row.cpus[i].number = shape->cpus[i].number;
    qsort(row.cpus, row.count, sizeof *row.cpus, by_number);
    for (uint32_t i = 0; i < row.count; i++)
        row.cpus[i].object[LEVEL_THREAD] = i;
    const struct policy in_order = {.map_level = LEVEL_NODE,
                                    .binding = BIND_TO_OBJECT,
                                    .bind_level = LEVEL_THREAD,
                                    .width = policy->width};
    const enum seating result = bind_to_objects(&in_order, &row, count, bindings, error);
    free(row.cpus);
    return result;
}

enum seating seating_bind(const struct policy *policy, const struct shape *shape, uint32_t count,
                          struct list *bindings, struct error *error)
{
    if (policy->binding == BIND_TO_DEPTH)
        return bind_to_depth(policy, shape, count, bindings, error);
    return bind_to_objects(policy, shape, count, bindings, error);
}
