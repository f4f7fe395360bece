/* Finds the stack of a rank that fails. */
#pragma once

#include "daemon/daemon.h"
#include "stacks/tracer.h"

/* What is known of where a rank failed. Starts zeroed. */
struct failure_stack {
    struct stack stack;
    bool has_moved_on;  /* from its abort */
    struct crash crash; /* its wait status is 0 unless one was seen */
};

/* Call before a world's ranks start. Returns what each must call before its exec, or NULL. */
spawn_hook *failure_stack_prepare(struct local_world *local);

/* `rank->failure_stack` is ready. This may be called at once. */
typedef void failure_stack_found(struct rank *rank);
/* For a rank that is held in its abort. */
void failure_stack_of_abort(struct rank *rank, failure_stack_found *found);
/* For a rank that has ended, with `said` as the end of its stderr. */
void failure_stack_of_end(struct rank *rank, const char *said, failure_stack_found *found);
