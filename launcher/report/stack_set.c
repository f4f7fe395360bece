/* Decides which stacks are equal. */
#include "launcher/report/stack_set.h"

#include "common/memory.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct keyed {
    char *key;
    const struct rank_stack *rank;
};

void stack_set_add(struct stack_set *set, const char *node, const struct message_stack *entry)
{
    struct stack stack = entry->stack;
    char **texts[] = {&stack.program, &stack.mpi_library, &stack.kernel_function, &stack.call};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!*texts[i])
            *texts[i] = text_copy("");
    set->each = memory_grow(set->each, set->count, sizeof *set->each);
    set->each[set->count++] = (struct rank_stack){node, entry->id, entry->sole_protocol,
                                                  text_copy(entry->exception), stack};
}

void stack_set_clear(struct stack_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        free(set->each[i].exception);
        stack_clear(&set->each[i].stack);
    }
    free(set->each);
    *set = (struct stack_set){0};
}

/* Stacks are equal if they would be printed alike. A rank that waits in MPI now runs and now
 * sleeps, so that difference counts only where there is nothing else to go by. Allocated. */
static char *write_key(const struct rank_stack *rank)
{
    const struct stack *stack = &rank->stack;
    struct buffer key = {0};
    buffer_format(&key, "%u\n%s\n%s\n", rank->id.world, stack->program, stack->call);
    if (!stack_is_known(stack) ||
        (stack->state != PROCESS_RUNNING && stack->state != PROCESS_SLEEPING))
        buffer_format(&key, "%u %s\n", stack->state,
                      stack_shows_kernel(stack) ? stack->kernel_function : "");
    for (size_t i = 0; i < stack->frame_count; i++) {
        const struct frame *frame = &stack->frames[i];
        /* With --ship, an object's directory differs from node to node. */
        buffer_format(&key, "%s\n%s:%u %s+%" PRIx64 "\n", frame->function, frame->file, frame->line,
                      text_base_name(frame->object), *frame->function ? 0 : frame->offset);
    }
    return buffer_take(&key);
}

static int compare(size_t one, size_t other)
{
    return (one > other) - (one < other);
}

static int by_key_and_rank(const void *one, const void *other)
{
    const struct keyed *first = one;
    const struct keyed *second = other;
    const int order = strcmp(first->key, second->key);
    return order ? order : compare(first->rank->id.rank, second->rank->id.rank);
}

static bool cannot_go_on(const struct stack_group *group)
{
    return group->state == PROCESS_STOPPED || group->state == PROCESS_UNINTERRUPTIBLE;
}

/* Among groups of one size, those that keep others waiting come before those that wait. */
static int by_oddness(const void *one, const void *other)
{
    const struct stack_group *first = one;
    const struct stack_group *second = other;
    int order = compare(first->rank_count, second->rank_count);
    order = order ? order : compare(cannot_go_on(second), cannot_go_on(first));
    order = order ? order : compare(stack_is_in_mpi(first->stack), stack_is_in_mpi(second->stack));
    order = order ? order : compare(first->world, second->world);
    return order ? order : compare(first->ranks[0], second->ranks[0]);
}

static struct stack_group form_group(const struct keyed *members, size_t count)
{
    struct stack_group group = {.stack = &members->rank->stack,
                                .state = members->rank->stack.state,
                                .world = members->rank->id.world,
                                .ranks = memory_new(count, sizeof *group.ranks),
                                .rank_count = count};
    struct list nodes = {0};
    for (size_t i = 0; i < count; i++) {
        group.ranks[i] = members[i].rank->id.rank;
        list_add(&nodes, members[i].rank->node);
        if (members[i].rank->stack.state == PROCESS_RUNNING)
            group.state = PROCESS_RUNNING;
    }
    group.nodes = list_sorted(nodes.items);
    list_clear(&nodes);
    return group;
}

struct stack_groups stack_set_merge(const struct stack_set *set)
{
    struct keyed *sorted = memory_new(set->count, sizeof *sorted);
    for (size_t i = 0; i < set->count; i++)
        sorted[i] = (struct keyed){write_key(&set->each[i]), &set->each[i]};
    qsort(sorted, set->count, sizeof *sorted, by_key_and_rank);
    struct stack_groups groups = {.each = memory_new(set->count, sizeof *groups.each)};
    for (size_t first = 0, end = 0; first < set->count; first = end) {
        while (end < set->count && text_equal(sorted[end].key, sorted[first].key))
            end++;
        groups.each[groups.count++] = form_group(&sorted[first], end - first);
    }
    qsort(groups.each, groups.count, sizeof *groups.each, by_oddness);
    for (size_t i = 0; i < set->count; i++)
        free(sorted[i].key);
    free(sorted);
    return groups;
}

void stack_set_clear_groups(struct stack_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++) {
        list_clear(&groups->each[i].nodes);
        free(groups->each[i].ranks);
    }
    free(groups->each);
    *groups = (struct stack_groups){0};
}
