/* The failed dlopen calls in what a process wrote under LD_DEBUG=files. */
#ifndef DIAGNOSE_DLOPEN_LOG_H
#define DIAGNOSE_DLOPEN_LOG_H

#include "diagnose/complaint.h"
#include "diagnose/inquiry.h"

struct failed_dlopen {
    char *file;
    char *caller;
    struct complaint *complaint; /* NULL if the file itself was not found or not mapped */
    struct failed_dlopen *next;
};

struct dlopen_log {
    struct failed_dlopen *failures; /* each file once */
    struct list opened;             /* the paths of those that succeeded */
};

/* Adds what one process's log tells. */
void dlopen_log_parse(struct dlopen_log *log, const char *text);
void dlopen_log_clear(struct dlopen_log *log);

/* INQUIRY_DLOPEN_LOGS: reads the logs, and warns of each failure with its cause. */
void dlopen_log_explain(struct inquiry *inquiry, struct verdict *verdict);

#endif
