/* Feeds the launcher's stdin to one rank. */
#include "daemon/input.h"

#include "common/file.h"
#include "daemon/keeper.h"

#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <unistd.h>

static struct {
    int fd;
    struct watch *writable;
    struct evbuffer *waiting;
    bool ended;
} input = {.fd = -1};

static void on_writable(void *context)
{
    struct daemon *daemon = context;
    const bool has_bytes = evbuffer_get_length(input.waiting) > 0;
    const int written = has_bytes ? evbuffer_write(input.waiting, input.fd) : 0;
    if (written > 0) {
        struct buffer credit = {0};
        pack_u32(&credit, (uint32_t)written);
        link_send(daemon->link, MESSAGE_INPUT_CREDIT, &credit);
    }
    const bool drained = evbuffer_get_length(input.waiting) == 0;
    /* If the rank has closed its stdin, the launcher runs out of credit and stops reading. */
    if ((written < 0 && errno != EAGAIN) || (drained && input.ended)) {
        loop_destroy(&input.writable);
        file_close(&input.fd);
    } else if (drained) {
        loop_stop(input.writable);
    }
}

int input_connect(struct rank *rank, int *fd)
{
    struct daemon *daemon = rank->local->daemon;
    if (rank->number != rank->local->start.stdin_rank)
        return 0;
    if (daemon->orders.flags & ORDER_USER_STDIN) {
        *fd = USER_STDIN_FD;
        return 0;
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    *fd = ends[0];
    input.fd = ends[1];
    file_set_nonblocking(input.fd);
    input.waiting = evbuffer_new();
    input.writable = loop_on_writable(input.fd, on_writable, daemon);
    return 0;
}

void input_receive(struct daemon *daemon, struct message *message)
{
    (void)daemon;
    if (input.fd < 0)
        return;
    input.ended = message->body.left == 0;
    evbuffer_add(input.waiting, message->body.at, message->body.left);
    loop_start(input.writable);
}
