/* Takes the stacks of this process's descendants.
 *
 * It never blocks the loop, calls back within STACKS_TIMEOUT, and leaves no process stopped. */
#pragma once

#include "protocol/stack.h"
#include "stacks/sample.h"

/* There is a stack for each process that was named, in the same order. They are only lent. */
typedef void stacks_callback(void *context, const struct stack *stacks, size_t count);

/* Where a process is a wrapper, the stack is that of the program behind it. A process has one
 * tracer at most, so wait for the callback before asking about the same process again. */
void stacks_take(const pid_t *pids, size_t count, stacks_callback *callback, void *context);
/* The same without frames, for which nothing is traced or stopped. */
void stacks_look(const pid_t *pids, size_t count, stacks_callback *callback, void *context);
/* For threads that stacks/tracer.h holds. */
void stacks_take_crashed(const struct thread_sample *threads, size_t count,
                         stacks_callback *callback, void *context);
/* Has every caller had its callback? */
bool stacks_are_idle(void);
