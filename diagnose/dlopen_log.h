/* The failed dlopen calls in what a process wrote under LD_DEBUG=files. */
#pragma once

#include "diagnose/diagnose_request.h"
#include "diagnose/loader_error.h"

struct failed_dlopen {
    char *file;
    char *caller;
    struct loader_error *loader_error; /* NULL if the file itself was not found or not mapped */
    struct failed_dlopen *next;
};

struct dlopen_log {
    struct failed_dlopen *failures; /* each file once */
    struct list opened;             /* the paths of those that succeeded */
};

/* Adds the contents of one process's log. */
void dlopen_log_parse(struct dlopen_log *log, const char *text);
void dlopen_log_clear(struct dlopen_log *log);

/* DIAGNOSE_DLOPEN_LOGS: reads the logs, and warns of each failure with its cause. */
void dlopen_log_explain(struct diagnose_request *request, struct diagnosis *diagnosis);
