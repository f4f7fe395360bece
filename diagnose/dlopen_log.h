/* The failed dlopen calls in what a process wrote under LD_DEBUG=files. */
#ifndef DIAGNOSE_DLOPEN_LOG_H
#define DIAGNOSE_DLOPEN_LOG_H

#include "diagnose/complaint.h"

struct failed_dlopen {
    char *file;
    char *caller;
    /* The loader logs missing symbols and versions. Of a file that it cannot find or map it says
     * nothing, and this is NULL. */
    struct complaint *complaint;
    struct failed_dlopen *next;
};

/* Adds to the chain each file that is not in it yet. */
void dlopen_log_parse(struct failed_dlopen **chain, const char *text);
void dlopen_log_destroy(struct failed_dlopen *chain);

#endif
