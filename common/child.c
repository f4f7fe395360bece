/* A child process whose streams the event loop serves. */
#include "common/child.h"

#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/file.h"
#include "common/loop.h"
#include "common/memory.h"

enum { STREAMS = 3, READ_SIZE = 4096, READS_TO_EMPTY_A_PIPE = 256, SOCKET_BUFFER = 1024 * 1024 };

struct child {
    const struct child_handlers *handlers;
    void *context;
    pid_t pid;
    struct child_stream {
        struct child *child;
        int fd; /* our end, or -1 */
        struct watch *watch;
    } streams[STREAMS];
    struct evbuffer *unsent;
};

static void on_writable(void *context)
{
    struct child *child = context;
    const struct child_stream *input = &child->streams[STDIN_FILENO];
    if (!child_is_drained(child) && evbuffer_write(child->unsent, input->fd) < 0 && errno != EAGAIN)
        evbuffer_drain(child->unsent, evbuffer_get_length(child->unsent));
    if (!child_is_drained(child)) {
        loop_start(input->watch);
        return;
    }
    loop_stop(input->watch);
    if (child->handlers->drained)
        child->handlers->drained(child->context);
}

/* Returns whether there may be more. */
static bool read_stream(const struct child_stream *stream)
{
    const struct child *child = stream->child;
    char bytes[READ_SIZE];
    const ssize_t got = read(stream->fd, bytes, sizeof bytes);
    if (got > 0)
        child->handlers->printed(child->context, (int)(stream - child->streams), bytes,
                                 (size_t)got);
    else if (got == 0 || errno != EAGAIN)
        loop_stop(stream->watch);
    return got > 0;
}

static void on_readable(void *stream)
{
    read_stream(stream);
}

static void destroy(struct child *child)
{
    for (int i = 0; i < STREAMS; i++) {
        loop_destroy(&child->streams[i].watch);
        file_close(&child->streams[i].fd);
    }
    evbuffer_free(child->unsent);
    free(child);
}

/* Its pipes need not end with it: an ssh master connection holds them open. */
static void on_ended(void *context, int wait_status)
{
    struct child *child = context;
    for (int i = STDOUT_FILENO; i < STREAMS; i++)
        for (int reads = 0; reads < READS_TO_EMPTY_A_PIPE && read_stream(&child->streams[i]);
             reads++)
            continue;
    child->handlers->ended(child->context, wait_status);
    destroy(child);
}

/* Stores the child's end in *theirs. */
static int open_stream(struct child *child, int number, bool is_socket, int *theirs)
{
    int ends[2];
    if ((is_socket ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                   : pipe2(ends, O_CLOEXEC)) < 0)
        return -1;
    const bool is_input = number == STDIN_FILENO;
    *theirs = ends[!is_input];
    if (is_socket)
        setsockopt(*theirs, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int));
    struct child_stream *ours = &child->streams[number];
    ours->fd = file_move_up(ends[is_input]);
    file_set_nonblocking(ours->fd);
    ours->watch = is_input ? loop_on_writable(ours->fd, on_writable, child)
                           : loop_on_readable(ours->fd, on_readable, ours);
    return 0;
}

struct child *child_start(struct spawn spawn, enum child_streams streams,
                          const struct child_handlers *handlers, void *context)
{
    struct child *child = memory_new(1, sizeof *child);
    *child = (struct child){.handlers = handlers, .context = context, .unsent = evbuffer_new()};
    const bool has_one_socket = streams == CHILD_SOCKET_ON_STDIN_AND_STDOUT;
    int theirs[STREAMS] = {-1, -1, -1};
    struct spawn_failure failure = {0};
    for (int i = 0; i < STREAMS; i++) {
        child->streams[i] = (struct child_stream){.child = child, .fd = -1};
        const bool is_shared = i == STDOUT_FILENO && has_one_socket;
        if (!is_shared &&
            open_stream(child, i, i == STDIN_FILENO && streams != CHILD_PIPES, &theirs[i]) < 0)
            failure.code = errno;
        spawn.descriptors[i] = theirs[is_shared ? STDIN_FILENO : i];
    }
    if (spawn.descriptor_count < STREAMS)
        spawn.descriptor_count = STREAMS;
    if (!failure.code)
        child->pid = spawn_start(&spawn, &failure);
    for (int i = 0; i < STREAMS; i++)
        file_close(&theirs[i]);
    if (failure.code) {
        destroy(child);
        errno = failure.code;
        return NULL;
    }
    loop_on_child(child->pid, on_ended, child);
    return child;
}

pid_t child_pid(const struct child *child)
{
    return child->pid;
}

void child_write(struct child *child, const struct buffer *bytes)
{
    evbuffer_add(child->unsent, buffer_text(bytes), bytes->length);
    loop_trigger(child->streams[STDIN_FILENO].watch);
}

void child_write_borrowed(struct child *child, const struct buffer *bytes)
{
    evbuffer_add_reference(child->unsent, buffer_text(bytes), bytes->length, NULL, NULL);
    loop_trigger(child->streams[STDIN_FILENO].watch);
}

bool child_is_drained(const struct child *child)
{
    return evbuffer_get_length(child->unsent) == 0;
}

int child_input(const struct child *child)
{
    return child->streams[STDIN_FILENO].fd;
}

int child_take_input(struct child *child)
{
    struct child_stream *input = &child->streams[STDIN_FILENO];
    const int fd = input->fd;
    loop_destroy(&input->watch);
    input->fd = -1;
    return fd;
}
