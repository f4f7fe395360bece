/* Threads for what would block the loop. They take no signals, and last as long as the process. */
#pragma once

#include <stddef.h>

#include "common/loop.h"

/* Returns 0, or an errno. */
int thread_start(void *(*function)(void *context), void *context);

/* Blocks, but gives up after `seconds` and returns false. `work` then keeps its context for good.
 */
bool thread_run_within(unsigned seconds, loop_callback *work, void *context);

/* Call this from the loop's thread before any other thread posts. It may be called again. */
void mailbox_open(void);
void mailbox_post(loop_callback *callback, void *context);

struct worker;

/* `work` runs on the thread, with all signals blocked. `done` follows in the loop. NULL, with
 * errno set, if there is no thread to be had. */
struct worker *worker_create(loop_callback *work, loop_callback *done, void *context);
void worker_run(struct worker *worker);
