/* A request to find out why a program did not load or run. It is made on the node concerned.
 *
 * Each request runs in its own process, `minirun-keeper --diagnose`, so a hung file system or a
 * crash loses only the diagnosis. That program needs only libc, so broken libraries do not stop it.
 * It never runs the user's program. */
#pragma once

#include "common/capture.h"
#include "protocol/diagnosis.h"

#define DIAGNOSE_OPTION "--diagnose"

enum { DIAGNOSE_LONGEST_REQUEST = 64 * 1024 * 1024 };

/* Borrows everything. Strings may be NULL. */
struct diagnose_request {
    enum diagnose_purpose purpose;
    enum stage stage; /* for the findings */
    struct list argv; /* argv[0] is sought as spawn_find_program does */
    struct list environment;
    const char *directory;
    struct list objects; /* for DIAGNOSE_FAILURE: files whose directories to search */
    /* For DIAGNOSE_FAILURE: */
    int exec_errno; /* 0 if execve succeeded */
    int wait_status;
    const char *stderr_tail;
};

/* Starts the process, with a time limit. Its output is a packed diagnosis. */
int diagnose_request_start(struct capture *capture, const struct diagnose_request *request);
/* Call when the process has ended. If it failed or timed out, the diagnosis is empty. */
struct diagnosis diagnose_request_finish(struct capture *capture, int wait_status);
/* Starts it and waits. */
struct diagnosis diagnose_request_run(const struct diagnose_request *request);
void diagnose_request_pack(struct buffer *out, const struct diagnose_request *request);
/* For the process that answers. The strings point into the input. */
struct diagnose_request diagnose_request_unpack(struct unpack *in);
