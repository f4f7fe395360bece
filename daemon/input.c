/* Feeds the launcher's stdin to one rank. */
#include "daemon/input.h"

#include "common/file.h"
#include "keeper/daemon_fds.h"

#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    int fd;
    struct watch *writable;   /* NULL before the rank starts, and after its pipe is closed */
    struct evbuffer *waiting; /* no more than the credit that the launcher has */
    bool ended;
    ino_t inode;
} input = {.fd = -1};

static void on_writable(void *context)
{
    struct daemon *daemon = context;
    const bool has_bytes = evbuffer_get_length(input.waiting) > 0;
    const int written = has_bytes ? evbuffer_write(input.waiting, input.fd) : 0;
    if (written > 0)
        link_send(daemon->link, MESSAGE_INPUT_CREDIT, message_number_pack((uint32_t)written));
    const bool drained = evbuffer_get_length(input.waiting) == 0;
    /* If the rank has closed its stdin, the launcher runs out of credit and stops reading. */
    if ((written < 0 && errno != EAGAIN) || (drained && input.ended)) {
        loop_destroy(&input.writable);
        file_close(&input.fd);
    } else if (drained) {
        loop_stop(input.writable);
    }
}

static void connect_to(int fd, int *theirs)
{
    struct stat status = {0};
    fstat(fd, &status);
    input.inode = status.st_ino;
    *theirs = fd;
}

void input_feed(struct daemon *daemon, int fd)
{
    input.fd = fd;
    file_set_nonblocking(input.fd);
    input.writable = loop_on_writable(input.fd, on_writable, daemon);
    if (input.waiting)
        loop_start(input.writable);
}

int input_connect(struct rank *rank, int *fd)
{
    struct daemon *daemon = rank->local->daemon;
    if (rank->number != rank->local->start.stdin_rank)
        return 0;
    if (daemon->bootstrap.flags & BOOTSTRAP_USER_STDIN) {
        connect_to(USER_STDIN_FD, fd);
        return 0;
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    connect_to(ends[0], fd);
    input_feed(daemon, ends[1]);
    return 0;
}

void input_receive(struct daemon *daemon, struct message *message)
{
    (void)daemon;
    if (!input.waiting)
        input.waiting = evbuffer_new();
    input.ended = message->body.left == 0;
    evbuffer_add(input.waiting, message->body.at, message->body.left);
    if (input.writable)
        loop_start(input.writable);
}

ino_t input_inode(void)
{
    return input.inode;
}
