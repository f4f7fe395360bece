/* Cutting a topology down to --cpu-set. Mapping and binding then see a smaller node, and need not
 * know of the set. As in Open MPI its numbers are logical, and count cores unless the policy counts
 * hardware threads. */
#include "launcher/plan/cpu_set.h"

#include "common/memory.h"
#include "launcher/text/host_range.h"

#include <stdlib.h>

static int mark_objects(const struct list *spans, enum level unit, uint32_t count, bool *marks,
                        struct error *error)
{
    for (size_t i = 0; i < spans->count; i++) {
        uint32_t first = 0;
        uint32_t last = 0;
        host_range_read_span(spans->items[i], &first, &last);
        if (last >= count)
            return error_set(error, "--cpu-set: there is no %s %u; the last is %u",
                             policy_level_name(unit), last, count - 1);
        while (first <= last)
            marks[first++] = true;
    }
    return 0;
}

/* At each level, the objects must count up from 0 without a gap. */
static void renumber(struct topology *topology)
{
    for (int level = 0; level < LEVEL_COUNT; level++) {
        for (uint32_t i = 0, before = 0, number = 0; i < topology->count; i++) {
            uint32_t *object = &topology->cpus[i].object[level];
            number += i > 0 && *object != before;
            before = *object;
            *object = number;
        }
    }
}

int cpu_set_select(const struct policy *policy, const struct topology *whole, struct topology *part,
                   struct error *error)
{
    const enum level unit = policy->threads_are_cpus ? LEVEL_THREAD : LEVEL_CORE;
    const uint32_t count = topology_count(whole, unit);
    bool *marks = memory_new(count, sizeof *marks);
    const int result = mark_objects(&policy->cpu_set, unit, count, marks, error);
    *part = (struct topology){.cpus = memory_new(whole->count, sizeof *part->cpus)};
    for (uint32_t i = 0; i < whole->count; i++)
        if (marks[whole->cpus[i].object[unit]])
            part->cpus[part->count++] = whole->cpus[i];
    renumber(part);
    free(marks);
    return result;
}
