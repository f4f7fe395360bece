/* A child process whose streams the event loop serves: ssh, a local keeper, srun, minirun-tm or
 * minirun-rdma. Nothing here blocks. */
#pragma once

#include "common/buffer.h"
#include "common/spawn.h"

struct child;

/* Its stderr is always a pipe. A socket is read by the owner, not here. */
enum child_streams {
    CHILD_PIPES,
    CHILD_SOCKET_ON_STDIN, /* its stdout is a pipe */
    CHILD_SOCKET_ON_STDIN_AND_STDOUT,
};

struct child_handlers {
    /* `stream` is STDOUT_FILENO or STDERR_FILENO. */
    void (*printed)(void *context, int stream, const char *bytes, size_t length);
    /* Its stdin has taken all that was written, or will take no more. May be NULL. */
    void (*drained)(void *context);
    /* All that it printed has been passed on. The child is destroyed when this returns. */
    void (*ended)(void *context, int wait_status);
};

/* Supplies the spawn's first three descriptors. Returns NULL with errno set if it cannot start. */
struct child *child_start(struct spawn spawn, enum child_streams streams,
                          const struct child_handlers *handlers, void *context);
pid_t child_pid(const struct child *child);

/* Queues bytes for its stdin. The second does not copy them, so they must outlive the child. */
void child_write(struct child *child, const struct buffer *bytes);
void child_write_borrowed(struct child *child, const struct buffer *bytes);
bool child_is_drained(const struct child *child);
/* Our end of its stdin, which does not block. */
int child_input(const struct child *child);
/* The same, but the caller must close it, and nothing more can be written here. */
int child_take_input(struct child *child);
