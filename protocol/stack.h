/* Where one rank is: the state of its process, the MPI call that it is in, and the frames that
 * lead there. A zeroed struct knows nothing. Any string may be NULL or empty. */
#pragma once

#include "common/finding.h"

#include <sys/types.h>

#define STACK_UNKNOWN_CALL "the MPI library"

enum { STACK_MOST_FRAMES = 48 };

enum process_state {
    PROCESS_UNKNOWN,
    PROCESS_RUNNING,
    PROCESS_SLEEPING,
    PROCESS_STOPPED,
    PROCESS_UNINTERRUPTIBLE,
    PROCESS_ENDED,
    PROCESS_STATE_COUNT,
};

struct frame {
    char *function;
    char *file; /* without its directory */
    uint32_t line;
    char *object;      /* the program or library */
    uint64_t offset;   /* in the object, as addr2line takes it */
    bool is_recursive; /* it stands for all the levels of a recursion */
};

struct stack {
    pid_t pid; /* behind a wrapper, it is not the process that the daemon started */
    enum process_state state;
    char *program;
    char *mpi_library;        /* the path of the one that it has loaded */
    char *second_mpi_library; /* of another, in the same process */
    char *second_program; /* another of the rank's processes that has loaded one; does not travel */
    char *kernel_function; /* in which it sleeps */
    char *call;            /* "MPI_Recv" */
    struct frame *frames;  /* innermost first, and only those outside the MPI call */
    size_t frame_count;
    bool is_cut;               /* there were more frames */
    uint32_t busy_descriptors; /* a bit for each that a system call was using; does not travel */
    struct finding *problem;   /* why frames or lines are missing */
};

/* Copies the frame. Past STACK_MOST_FRAMES, it only notes that the stack is cut. */
void stack_add_frame(struct stack *stack, const struct frame *frame);
/* Replaces the call and the frames with those of `from`, which loses them. */
void stack_move_frames(struct stack *to, struct stack *from);
/* Has it any frame, or an MPI call? */
bool stack_is_known(const struct stack *stack);
/* Does its first frame tell a function, or a file to look in? */
bool stack_names_place(const struct stack *stack);
bool stack_is_in_mpi(const struct stack *stack);
bool stack_is_in_abort_call(const struct stack *stack);
/* Is its kernel function worth telling? */
bool stack_shows_kernel(const struct stack *stack);
const char *stack_state_name(enum process_state state);

void stack_pack(struct buffer *out, const struct stack *stack);
/* No string that travels is NULL in the result. */
struct stack stack_unpack(struct unpack *in);
struct stack stack_copy(const struct stack *stack);
void stack_clear(struct stack *stack);
