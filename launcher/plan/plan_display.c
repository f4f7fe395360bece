/* A plan as text, in three parts: the hosts' slots, each host's ranks, and each rank's CPUs. */
#include "launcher/plan/plan_display.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/binding.h"

#include <stdlib.h>
#include <string.h>

static void describe_allocation(struct buffer *out, const struct plan *plan)
{
    uint64_t *slots = memory_new(plan->host_count, sizeof *slots);
    for (size_t i = 0; plan->pool.counted && i < plan->pool.count; i++)
        slots[plan->pool.entries[i].host] += plan->pool.entries[i].slots;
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
        if (host->port)
            buffer_format(out, " port=%u", host->port);
        buffer_format(out, "\n");
    }
    free(slots);
}

static void describe_map(struct buffer *out, const struct plan *plan, const struct world *world)
{
    struct ranks {
        uint32_t *numbers;
        uint32_t count;
    } *ranks_on = memory_new(plan->host_count, sizeof *ranks_on);
    for (uint32_t rank = 0; rank < world->size; rank++) {
        struct ranks *ranks = &ranks_on[world->node_of[rank]];
        ranks->numbers = memory_grow(ranks->numbers, ranks->count, sizeof *ranks->numbers);
        ranks->numbers[ranks->count++] = rank;
    }
    buffer_format(out, "Map of %u rank%s\n", world->size, text_plural(world->size));
    for (uint32_t i = 0; i < plan->host_count; i++) {
        char *folded = host_range_fold_numbers(ranks_on[i].numbers, ranks_on[i].count);
        if (ranks_on[i].count > 0)
            buffer_format(out, "  %s: rank%s %s\n", plan->hosts[i].name,
                          text_plural(ranks_on[i].count), folded);
        free(folded);
        free(ranks_on[i].numbers);
    }
    free(ranks_on);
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
            char *objects = binding_describe(&host->topology, cpus);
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
