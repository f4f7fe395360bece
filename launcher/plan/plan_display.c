/* Describing a plan. */
#include "launcher/plan/plan_display.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/binding.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void describe_allocation(struct buffer *out, const struct plan *plan)
{
    uint64_t *slots = memory_new(plan->host_count, sizeof *slots);
    for (size_t i = 0; plan->pool.counted && i < plan->pool.count; i++)
        slots[plan->pool.shares[i].host] += plan->pool.shares[i].slots;
    buffer_format(out, "Hosts");
    if (plan->batch != BATCH_NONE)
        buffer_format(out, ", within the allocation from %s", allocation_system_name(plan->batch));
    buffer_format(out, "\n");
    for (uint32_t i = 0; i < plan->host_count; i++) {
        const struct host *host = &plan->hosts[i];
        if (slots[i] == 0 && host->ranks == 0 && plan->pool.counted)
            continue;
        buffer_format(out, "  %s", host->name);
        if (slots[i] > 0)
            buffer_format(out, " slots=%ju", (uintmax_t)slots[i]);
        if (host->limit)
            buffer_format(out, " max_slots=%u", host->limit);
        if (host->login)
            buffer_format(out, " user=%s", host->login);
        buffer_format(out, "\n");
    }
    free(slots);
}

static void describe_map(struct buffer *out, const struct plan *plan, const struct world *world)
{
    uint32_t *ends = memory_new(plan->host_count, sizeof *ends);
    uint32_t *ranks = memory_new(world->size, sizeof *ranks);
    for (uint32_t rank = 0; rank < world->size; rank++)
        ends[world->node_of[rank]]++;
    for (uint32_t i = 0, first = 0; i < plan->host_count; i++) {
        first += ends[i];
        ends[i] = first - ends[i];
    }
    for (uint32_t rank = 0; rank < world->size; rank++)
        ranks[ends[world->node_of[rank]]++] = rank;
    buffer_format(out, "Map of %u rank%s\n", world->size, text_plural(world->size));
    for (uint32_t i = 0, first = 0; i < plan->host_count; first = ends[i++]) {
        const uint32_t count = ends[i] - first;
        char *folded = host_range_fold_numbers(&ranks[first], count);
        if (count > 0)
            buffer_format(out, "  %s: rank%s %s\n", plan->hosts[i].name, text_plural(count),
                          folded);
        free(folded);
    }
    free(ranks);
    free(ends);
}

static void describe_bindings(struct buffer *out, const struct plan *plan,
                              const struct placement *placement)
{
    buffer_format(out, "Bindings\n");
    for (uint32_t rank = 0; rank < placement->world.size; rank++) {
        const struct host *host = &plan->hosts[placement->world.node_of[rank]];
        const char *cpus = placement->bindings.count ? placement->bindings.items[rank] : "";
        buffer_format(out, "  rank %u on %s: ", rank, host->name);
        if (*cpus) {
            char *objects = binding_describe(&host->shape, cpus);
            buffer_format(out, "CPU%s %s (%s)\n", strpbrk(cpus, ",-") ? "s" : "", cpus, objects);
            free(objects);
        } else {
            buffer_format(out, "not bound\n");
        }
    }
}

void plan_describe(struct buffer *out, const struct plan *plan, const struct placement *placement,
                   unsigned displays)
{
    if (displays & DISPLAY_ALLOCATION)
        describe_allocation(out, plan);
    if (displays & DISPLAY_MAP)
        describe_map(out, plan, &placement->world);
    if (displays & DISPLAY_BINDINGS)
        describe_bindings(out, plan, placement);
}

void plan_display(const struct plan *plan, const struct placement *placement)
{
    struct buffer text = {0};
    plan_describe(&text, plan, placement, plan->options->displays);
    file_write_all(STDERR_FILENO, text.bytes, text.length);
    buffer_clear(&text);
}
