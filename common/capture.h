/* Running a helper program and keeping what it prints. Its streams are anonymous files rather
 * than pipes, so nobody has to pump them while it runs. */
#pragma once

#include "common/buffer.h"
#include "common/spawn.h"

struct capture {
    pid_t pid; /* -1 if it did not start */
    struct spawn_failure failure;
    int output_fd;
    int errors_fd;
    /* Filled in when it has ended: */
    int wait_status;
    struct buffer output;
    struct buffer errors;
};

/* Starts the program with `input` on stdin, or with its own descriptors[0] if `input` is NULL. */
int capture_start(struct capture *capture, struct spawn spawn, const struct buffer *input);
/* Reads what the program printed, once someone else has waited for it. */
void capture_collect(struct capture *capture, int wait_status);
/* Starts, waits and collects. Give the program a time limit. Returns 0 if it exited with 0. */
int capture_run(struct capture *capture, struct spawn spawn, const struct buffer *input);
void capture_clear(struct capture *capture);
