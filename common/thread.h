/* Threads for what would block the loop. They take no signals, and last as long as the process. */
#ifndef COMMON_THREAD_H
#define COMMON_THREAD_H

#include <stddef.h>

/* Returns 0, or an errno. */
int thread_start(void *(*function)(void *context), void *context);

/* Calls `work` on this thread and on others, about `count` in all, and returns when every call
 * has. Only one thread may use this. */
void thread_run_together(void (*work)(void *context), void *context, size_t count);

#endif
