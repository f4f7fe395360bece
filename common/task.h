/* Work on files, which may block for any time, on a pool of threads. No thread exists before the
 * first task. Tasks that hang do not hold up the others, unless there are hundreds of them. */
#pragma once

#include "common/loop.h"

/* `work` runs on a thread, with all signals blocked. `done` follows in the loop. If the process can
 * have no thread at all, `work` runs at once, on the loop's. */
void task_run(loop_callback *work, loop_callback *done, void *context);
