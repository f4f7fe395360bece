/* The wording of stacks. docs/hangs.md explains it to users. */
#include "launcher/report/stack_words.h"

#include "common/text.h"
#include "launcher/text/escape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_COLUMN = 48, LONGEST_WHOLE_NAME = 80 };

static void add_activity(struct buffer *out, const struct stack_group *group)
{
    const struct stack *stack = group->stack;
    const bool is_one = group->rank_count == 1;
    const char *be = is_one ? "is" : "are";
    const char *in = stack_is_in_mpi(stack) ? " in " : "";
    if (group->state == PROCESS_UNKNOWN)
        buffer_format(out, "could not be seen");
    else if (group->state == PROCESS_ENDED)
        buffer_format(out, "%s ending", be);
    else if (group->state == PROCESS_STOPPED)
        buffer_format(out, "%s stopped%s%s", be, in, stack->call);
    else if (group->state == PROCESS_UNINTERRUPTIBLE)
        buffer_format(out, "%s in uninterruptible sleep%s%s", be, in, stack->call);
    else if (stack_is_in_mpi(stack))
        buffer_format(out, "wait%s in %s", is_one ? "s" : "", stack->call);
    else if (stack_is_known(stack) && *stack->mpi_library)
        buffer_format(out, "%s outside MPI", be);
    else
        buffer_format(out, "run%s %s", is_one ? "s" : "", stack->program);
}

char *stack_words_heading(const struct stack_group *group)
{
    const struct stack *stack = group->stack;
    const bool is_awake = group->state == PROCESS_RUNNING || group->state == PROCESS_SLEEPING;
    struct list facts = {0};
    if (group->rank_count == 1 && stack->pid)
        list_format(&facts, "pid %d", stack->pid);
    if (is_awake && (group->rank_count == 1 || !stack_is_known(stack)))
        list_add(&facts, stack_state_name(group->state));
    if (stack_shows_kernel(stack) && *stack->kernel_function)
        list_format(&facts, "in the kernel's %s", stack->kernel_function);
    struct buffer out = {0};
    add_activity(&out, group);
    char *joined = list_join(&facts, ", ");
    if (facts.count > 0)
        buffer_format(&out, " (%s)", joined);
    free(joined);
    list_clear(&facts);
    return buffer_take(&out);
}

/* Allocated. */
static char *locate(const struct frame *frame)
{
    const char *object = text_base_name(frame->object);
    if (frame->line)
        return text_format("%s:%" PRIu32, frame->file, frame->line);
    if (*frame->function)
        return text_copy(object);
    if (!*object && !frame->offset)
        return text_copy("");
    return text_format("%s%s0x%" PRIx64, object, *object ? "+" : "", frame->offset);
}

/* The arguments of C++ templates can fill many lines, and hide the place that follows them. In
 * operator<< and its like the sign is no bracket, so such a name stays whole. Allocated. */
static char *shorten(const char *function)
{
    if (strlen(function) <= LONGEST_WHOLE_NAME || strstr(function, "operator<"))
        return text_copy(*function ? function : "?");
    struct buffer name = {0};
    size_t depth = 0;
    for (const char *at = function; *at; at++) {
        if (depth == 0)
            buffer_format(&name, "%c%s", *at, *at == '<' ? "...>" : "");
        depth += *at == '<';
        depth -= *at == '>' && depth > 0;
    }
    /* The node has cut the name. */
    if (depth > 0)
        buffer_format(&name, "...");
    return buffer_take(&name);
}

struct list stack_words_frames(const struct stack *stack)
{
    size_t width = 1;
    struct list names = {0};
    for (size_t i = 0; i < stack->frame_count; i++) {
        list_adopt(&names, shorten(stack->frames[i].function));
        const size_t length = strlen(names.items[i]);
        width = length > width && length <= WIDEST_COLUMN ? length : width;
    }
    struct list lines = {0};
    for (size_t i = 0; i < names.count; i++) {
        char *place = locate(&stack->frames[i]);
        list_format(&lines, "%-*s%s%s%s", *place ? (int)width : 0, names.items[i],
                    *place ? "  " : "", place, stack->frames[i].is_recursive ? " (recursive)" : "");
        free(place);
    }
    list_clear(&names);
    if (stack->is_cut)
        list_add(&lines, "...");
    return lines;
}

char *stack_words_where(const struct stack *stack)
{
    struct list lines = stack_words_frames(stack);
    struct buffer where = {0};
    if (stack_is_in_mpi(stack))
        buffer_format(&where, "in %s", stack->call);
    for (size_t i = 0; i < lines.count; i++) {
        buffer_separate(&where, "\n");
        /* A newline in a name must not begin a frame. */
        for (const char *at = lines.items[i]; *at; at++)
            buffer_add(&where, *at == '\n' ? "\\x0a" : at, *at == '\n' ? strlen("\\x0a") : 1);
    }
    list_clear(&lines);
    return buffer_take(&where);
}

static json_t *describe_text(const char *text)
{
    return escape_json_text(*text ? text : NULL);
}

static json_t *describe_frame(const struct frame *frame)
{
    json_t *offset = *frame->function ? json_null() : json_integer((json_int_t)frame->offset);
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:b}", "function", describe_text(frame->function), "file",
        describe_text(frame->file), "line", frame->line ? json_integer(frame->line) : json_null(),
        "object", describe_text(frame->object), "offset", offset, "recursive", frame->is_recursive);
}

json_t *stack_words_json(const struct stack_group *group)
{
    const struct stack *stack = group->stack;
    json_t *ranks = json_array();
    for (size_t i = 0; i < group->rank_count; i++)
        json_array_append_new(ranks, json_integer(group->ranks[i]));
    json_t *frames = json_array();
    for (size_t i = 0; i < stack->frame_count; i++)
        json_array_append_new(frames, describe_frame(&stack->frames[i]));
    return json_pack("{s:o, s:o, s:i, s:s, s:o, s:o, s:o}", "ranks", ranks, "nodes",
                     escape_json_list(&group->nodes), "world", (int)group->world, "state",
                     stack_state_name(group->state), "program", describe_text(stack->program),
                     "call", describe_text(stack->call), "frames", frames);
}
