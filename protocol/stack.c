/* A rank's stack, as it travels from minirun-stacks to the daemon and on to the launcher. */
#include "protocol/stack.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

/* The name of a C++ template can fill pages. */
enum { LONGEST_NAME = 300 };

static char *copy_name(const char *name)
{
    if (name && strnlen(name, LONGEST_NAME + 1) > LONGEST_NAME)
        return text_format("%.*s...", LONGEST_NAME - 3, name);
    return text_copy(name ? name : "");
}

void stack_add_frame(struct stack *stack, const struct frame *frame)
{
    if (stack->frame_count == STACK_MOST_FRAMES) {
        stack->is_cut = true;
        return;
    }
    stack->frames = memory_grow(stack->frames, stack->frame_count, sizeof *stack->frames);
    stack->frames[stack->frame_count++] = (struct frame){.function = copy_name(frame->function),
                                                         .file = copy_name(frame->file),
                                                         .line = frame->line,
                                                         .object = copy_name(frame->object),
                                                         .offset = frame->offset,
                                                         .is_recursive = frame->is_recursive};
}

static void free_frames(const struct stack *stack)
{
    for (size_t i = 0; i < stack->frame_count; i++) {
        free(stack->frames[i].function);
        free(stack->frames[i].file);
        free(stack->frames[i].object);
    }
    free(stack->frames);
    free(stack->call);
}

void stack_move_frames(struct stack *to, struct stack *from)
{
    free_frames(to);
    to->call = from->call;
    to->frames = from->frames;
    to->frame_count = from->frame_count;
    to->is_cut = from->is_cut;
    from->call = NULL;
    from->frames = NULL;
    from->frame_count = 0;
}

bool stack_is_known(const struct stack *stack)
{
    return stack->frame_count > 0 || stack_is_in_mpi(stack);
}

bool stack_names_place(const struct stack *stack)
{
    return stack->frame_count > 0 && (*stack->frames->function || *stack->frames->object);
}

bool stack_is_in_mpi(const struct stack *stack)
{
    return stack->call && *stack->call;
}

bool stack_is_in_abort_call(const struct stack *stack)
{
    return text_equal(stack->call, "MPI_Abort");
}

bool stack_shows_kernel(const struct stack *stack)
{
    return stack->state == PROCESS_UNINTERRUPTIBLE ||
           (stack->state == PROCESS_SLEEPING && !stack_is_known(stack));
}

const char *stack_state_name(enum process_state state)
{
    static const char *const names[PROCESS_STATE_COUNT] = {
        [PROCESS_UNKNOWN] = "unknown",
        [PROCESS_RUNNING] = "running",
        [PROCESS_SLEEPING] = "sleeping",
        [PROCESS_STOPPED] = "stopped",
        [PROCESS_UNINTERRUPTIBLE] = "uninterruptible",
        [PROCESS_ENDED] = "ended",
    };
    return names[state];
}

void stack_pack(struct buffer *out, const struct stack *stack)
{
    pack_u32(out, (uint32_t)stack->pid);
    pack_u32(out, stack->state);
    pack_text(out, stack->program);
    pack_text(out, stack->mpi_library);
    pack_text(out, stack->second_mpi_library);
    pack_text(out, stack->kernel_function);
    pack_text(out, stack->call);
    pack_u32(out, stack->is_cut);
    finding_pack(out, stack->problem);
    pack_u32(out, (uint32_t)stack->frame_count);
    for (size_t i = 0; i < stack->frame_count; i++) {
        const struct frame *frame = &stack->frames[i];
        pack_text(out, frame->function);
        pack_text(out, frame->file);
        pack_u32(out, frame->line);
        pack_text(out, frame->object);
        pack_u64(out, frame->offset);
        pack_u32(out, frame->is_recursive);
    }
}

struct stack stack_unpack(struct unpack *in)
{
    struct stack stack = {.pid = (pid_t)unpack_below(in, INT32_MAX)};
    stack.state = unpack_below(in, PROCESS_STATE_COUNT);
    stack.program = copy_name(unpack_text(in));
    stack.mpi_library = copy_name(unpack_text(in));
    stack.second_mpi_library = copy_name(unpack_text(in));
    stack.kernel_function = copy_name(unpack_text(in));
    stack.call = copy_name(unpack_text(in));
    stack.is_cut = unpack_below(in, 2);
    stack.problem = finding_unpack(in);
    for (uint32_t left = unpack_below(in, STACK_MOST_FRAMES + 1); left > 0; left--) {
        struct frame frame = {.function = (char *)unpack_text(in)};
        frame.file = (char *)unpack_text(in);
        frame.line = unpack_u32(in);
        frame.object = (char *)unpack_text(in);
        frame.offset = unpack_u64(in);
        frame.is_recursive = unpack_below(in, 2);
        stack_add_frame(&stack, &frame);
    }
    return stack;
}

struct stack stack_copy(const struct stack *stack)
{
    struct buffer packed = {0};
    stack_pack(&packed, stack);
    struct unpack in = unpack_buffer(&packed);
    const struct stack copy = stack_unpack(&in);
    buffer_clear(&packed);
    return copy;
}

void stack_clear(struct stack *stack)
{
    free_frames(stack);
    free(stack->program);
    free(stack->mpi_library);
    free(stack->second_mpi_library);
    free(stack->second_program);
    free(stack->kernel_function);
    finding_destroy(stack->problem);
    *stack = (struct stack){0};
}
