/* Giving each rank its CPUs. CPUs that the user names, in lists or in a rank file, are looked up
 * here in the node's topology. Where minirun chooses the CPUs, bind_objects.c does it. */
#include "launcher/plan/binding.h"

#include "common/memory.h"
#include "launcher/plan/bind_objects.h"

#include <stdlib.h>
#include <string.h>

/* In place of a level: the CPUs themselves, by the operating system's numbers. */
#define CPU_NUMBERS LEVEL_COUNT

/* The objects of one level that hold the marked CPUs, as in "0-3,8". Allocated. */
static char *fold_marked(const struct topology *topology, const bool *marks, enum level level)
{
    uint32_t *numbers = memory_new(topology->count, sizeof *numbers);
    uint32_t count = 0;
    for (uint32_t at = 0; at < topology->count; at++) {
        const struct topology_cpu *cpu = &topology->cpus[at];
        if (marks[at])
            numbers[count++] = level == CPU_NUMBERS ? cpu->number : cpu->object[level];
    }
    char *folded = host_range_fold_numbers(numbers, count);
    free(numbers);
    return folded;
}

/* Marks the CPUs of a list. Returns false if the node lacks one of them. */
static bool mark_list(const struct topology *topology, const char *cpus, bool *marks)
{
    struct list spans = {0};
    list_split(&spans, cpus, ",");
    bool complete = true;
    for (size_t i = 0; i < spans.count; i++) {
        uint32_t first = 0;
        uint32_t last = 0;
        uint32_t found = 0;
        host_range_read_span(spans.items[i], &first, &last);
        for (uint32_t at = 0; at < topology->count; at++) {
            if (topology->cpus[at].number >= first && topology->cpus[at].number <= last) {
                marks[at] = true;
                found++;
            }
        }
        complete &= found == last - first + 1;
    }
    list_clear(&spans);
    return complete;
}

static int bind_to_list(const struct topology *topology, const char *cpus, struct list *bindings,
                        struct error *error)
{
    bool *marks = memory_new(topology->count, sizeof *marks);
    int result = 0;
    if (mark_list(topology, cpus, marks)) {
        list_adopt(bindings, fold_marked(topology, marks, CPU_NUMBERS));
    } else {
        memset(marks, true, topology->count * sizeof *marks);
        char *all = fold_marked(topology, marks, CPU_NUMBERS);
        result = error_set(error, "cannot bind to CPU %.80s: the job may use only %s", cpus, all);
        free(all);
    }
    free(marks);
    return result;
}

/* Adds a CPU list for each of the host's ranks. */
static enum bind_result bind_host(const struct policy *policy, const struct host *host,
                                  struct list *bindings, struct error *error)
{
    if (policy->binding != BIND_TO_LISTS)
        return bind_objects(policy, &host->topology, host->ranks, bindings, error);
    const struct list *lists = &policy->cpu_lists;
    for (uint32_t rank = 0; rank < host->ranks; rank++)
        if (bind_to_list(&host->topology, lists->items[rank % lists->count], bindings, error) < 0)
            return BOUND_FAILED;
    return host->ranks > lists->count ? BOUND_SHARED : BOUND_APART;
}

static int note_overload(struct plan *plan, const struct list *names, struct error *error)
{
    const struct policy *policy = &plan->options->policy;
    if (names->count == 0 || policy->overload_allowed)
        return 0;
    char *folded = host_range_fold(names);
    int result = 0;
    if (policy->oversubscription == OVERSUBSCRIPTION_REFUSED)
        result = error_set(error, "%s: too few CPUs to give each rank its own", folded);
    else
        finding_append(&plan->warnings,
                       finding_as_warning(finding_create(
                           STAGE_PLAN, FINDING_OVERLOADED, "",
                           "%s: too few CPUs to give each rank its own, so bound ranks share them "
                           "(--oversubscribe says that this is meant)",
                           folded)));
    free(folded);
    return result;
}

static int bind_by_policy(struct plan *plan, struct placement *placement, struct error *error)
{
    struct list by_host = {0};
    size_t *next =
        memory_new(plan->host_count, sizeof *next); /* each host's next item in by_host */
    struct list overloaded = {0};
    int result = 0;
    for (uint32_t i = 0; i < plan->host_count && result == 0; i++) {
        const struct host *host = &plan->hosts[i];
        if (host->ranks == 0)
            continue;
        next[i] = by_host.count;
        const enum bind_result outcome = bind_host(&plan->options->policy, host, &by_host, error);
        if (outcome == BOUND_FAILED)
            result = error_prefix(error, "%s", host->name);
        else if (outcome == BOUND_SHARED)
            list_add(&overloaded, host->name);
    }
    if (result == 0)
        result = note_overload(plan, &overloaded, error);
    for (uint32_t rank = 0; rank < placement->world.size && result == 0; rank++)
        list_add(&placement->bindings, by_host.items[next[placement->world.node_of[rank]]++]);
    free(next);
    list_clear(&overloaded);
    list_clear(&by_host);
    return result;
}

/* Marks the CPUs of a rank file's span, which counts objects of level `unit`. */
static int mark_span(const struct topology *topology, enum level unit, struct core_span span,
                     bool *marks, struct error *error)
{
    const bool in_package = span.package != EVERY_NUMBER;
    const struct topology_cpu *first = NULL;
    uint32_t number = 0;
    for (uint32_t at = 0; at < topology->count; at++) {
        const struct topology_cpu *cpu = &topology->cpus[at];
        if (in_package && cpu->object[LEVEL_PACKAGE] != span.package)
            continue;
        if (!first)
            first = cpu;
        number = cpu->object[unit] - first->object[unit];
        marks[at] |= number >= span.first && number <= span.last;
    }
    if (!first)
        return error_set(error, "there is no package %u; the last is %u", span.package,
                         topology_count(topology, LEVEL_PACKAGE) - 1);
    if (span.last != EVERY_NUMBER && span.last > number)
        return error_set(error, "there is no %s %u; the last%s is %u", policy_level_name(unit),
                         span.last, in_package ? " of that package" : "", number);
    return 0;
}

static int bind_to_pin(const struct topology *topology, enum level unit, const struct pin *pin,
                       struct list *bindings, struct error *error)
{
    bool *marks = memory_new(topology->count, sizeof *marks);
    int result = 0;
    for (size_t i = 0; i < pin->span_count && result == 0; i++)
        result = mark_span(topology, unit, pin->spans[i], marks, error);
    list_adopt(bindings, fold_marked(topology, marks, CPU_NUMBERS));
    free(marks);
    return result;
}

static int bind_as_pinned(const struct plan *plan, struct placement *placement, struct error *error)
{
    const struct policy *policy = &plan->options->policy;
    for (uint32_t rank = 0; rank < placement->world.size; rank++) {
        const struct host *host = &plan->hosts[placement->world.node_of[rank]];
        if (bind_to_pin(&host->topology, policy_cpu_level(policy), &plan->rank_file.pins[rank],
                        &placement->bindings, error) < 0)
            return error_prefix(error, "%s: rank %u on %s", policy->rank_file, rank, host->name);
    }
    return 0;
}

bool binding_is_wanted(const struct plan *plan)
{
    if (plan->options->policy.binding != BIND_AS_PINNED)
        return plan->options->policy.binding != BIND_NONE;
    for (uint32_t rank = 0; rank < plan->rank_file.count; rank++)
        if (plan->rank_file.pins[rank].span_count > 0)
            return true;
    return false;
}

int binding_assign(struct plan *plan, struct placement *placement, struct error *error)
{
    return plan->pinned.count ? bind_as_pinned(plan, placement, error)
                              : bind_by_policy(plan, placement, error);
}

char *binding_describe(const struct topology *topology, const char *cpus)
{
    static const enum level levels[] = {LEVEL_PACKAGE, LEVEL_CORE};
    bool *marks = memory_new(topology->count, sizeof *marks);
    mark_list(topology, cpus, marks);
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        char *folded = fold_marked(topology, marks, levels[i]);
        buffer_separate(&text, ", ");
        buffer_format(&text, "%s%s %s", policy_level_name(levels[i]),
                      strpbrk(folded, ",-") ? "s" : "", folded);
        free(folded);
    }
    free(marks);
    return buffer_take(&text);
}
