/* Does a blocking job on a thread of its own, once for each call of worker_run.
 *
 * The launcher's own stdin, stdout and stderr are shared with other processes, so it may not make
 * them non-blocking, and the loop must never wait for them. */
#ifndef LAUNCHER_CONSOLE_WORKER_H
#define LAUNCHER_CONSOLE_WORKER_H

#include "common/loop.h"

struct worker;

/* `work` runs on the thread, with all signals blocked. `done` follows in the loop. NULL, with
 * errno set, if there is no thread to be had. */
struct worker *worker_create(loop_callback *work, loop_callback *done, void *context);
void worker_run(struct worker *worker);

#endif
