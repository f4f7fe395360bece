/* The task manager (TM) library of the site's PBS, opened at run time. OpenPBS and Torque agree on
 * every type and number here, so one build serves both and needs the headers of neither. */
#pragma once

#include "common/error.h"

enum { TM_NO_EVENT = 0, TM_ERROR_UNKNOWN_EVENT = 17001 };

struct tm_roots {
    unsigned self;
    unsigned parent;
    int node_count;
    int task_count;
    int task_pool;
    unsigned *tasks;
};

/* Each call returns 0 or an error code. `spawn` and `obit` only ask: the answer is stored during
 * the later `poll` that yields their event, so the place for it must last. */
struct tm_library {
    char *path;
    int (*init)(void *unused, struct tm_roots *roots);
    int (*nodeinfo)(int **node_ids, int *count);
    int (*spawn)(int argc, char **argv, char **envp, int node_id, unsigned *task, int *event);
    int (*obit)(unsigned task, int *status, int *event);
    int (*poll)(int no_event, int *event, int wait, int *event_error);
    int (*finalize)(void);
};

/* Opens `chosen`, or finds the library if that is NULL. The path is the caller's to free. */
int tm_library_open(struct tm_library *library, const char *chosen, struct error *error);
/* Puts an error code into words, and returns -1. */
int tm_library_explain(struct error *error, const char *call, int code);
