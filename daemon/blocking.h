/* Runs calls that may block on a file system, on threads, so that the loop goes on. If a call takes
 * too long, the path that it waits for is named.
 *
 * Every call in progress has a thread of its own, so callers must bound their number. The threads
 * never exit, because the kernel kills a rank when the thread that started it exits. */
#pragma once

#include "daemon/daemon.h"

/* It must stay in place until `done` is called, which may be never. */
struct blocking_call {
    loop_callback *work; /* on a thread; it may touch nothing that the loop uses meanwhile */
    loop_callback *done; /* afterwards, in the loop, even if it was overdue */
    /* Takes over the finding. If NULL, the finding is reported, and ends the job. */
    void (*overdue)(void *context, struct finding *finding);
    void *context;
    double timeout;   /* 0: the shorter of --start-timeout and --node-timeout */
    const char *note; /* for the finding; may be NULL */

    /* The rest is private. */
    char *path;
    double waited;
    bool is_overdue;
};

void blocking_start(struct daemon *daemon, struct blocking_call *call, const char *path);
/* For `work`, as it goes on to another path. `call` is the struct blocking_call. */
void blocking_set_path(void *call, const char *path);
/* When the job ends for another reason: warns of the calls that have waited for a while. */
void blocking_warn_of_slow_calls(void);
