/* For --stacks always: traces ranks and all their descendants from their start, so that one that
 * crashes can be held before its memory is gone. Every signal is passed on unchanged. */
#pragma once

#include "common/finding.h"
#include "common/loop.h"
#include "stacks/sample.h"

/* Whose stack has reached its limit. */
struct overflow {
    enum { OVERFLOW_NONE, OVERFLOW_OF_PROCESS, OVERFLOW_OF_THREAD } kind;
    uint64_t limit;        /* the process's, in bytes; 0 if it was not seen */
    bool is_set_by_script; /* as its hard limit shows */
};

struct crash {
    pid_t root; /* our child from which it descends, which may be itself */
    int wait_status;
    bool is_root;
    bool was_told_to_end; /* by SIGTERM or SIGQUIT */
    bool is_in_dev_shm;   /* the address of its fault */
    char program[16];
    struct overflow overflow;
    struct thread_sample thread; /* as it was when the signal came */
};

struct tracer_handlers {
    /* The thread is held on its way out until tracer_release. */
    void (*crashed)(void *context, const struct crash *crash);
    /* Once at most. Takes over the finding. */
    void (*refused)(void *context, struct finding *problem);
    void *context;
};

/* False if it is known that a crash of this command would get no stack. */
bool tracer_may_work(const char *command);
/* Does nothing after the first time. The handlers run in the loop. */
void tracer_start(struct tracer_handlers handlers);
/* For a new child, before its exec, with all signals blocked. It returns once it is traced. */
void tracer_adopt_self(void);
void tracer_release(pid_t thread);
/* Only the thread that traces a process can read its registers. This runs `function` there, and
 * returns false if there is no such thread. */
bool tracer_run(loop_callback *function, void *context);
/* Lets every process go. */
void tracer_end(void);
