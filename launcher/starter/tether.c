/* A keeper's streams, from the start of the child until the door takes them over. Login scripts may
 * print anything first, so the keeper's own stdout begins behind a mark. */
#include "launcher/starter/tether.h"

#include "common/file.h"
#include "common/memory.h"
#include "launcher/job.h"
#include "transport/door.h"

#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ROOM_FOR_OUTPUT = 1024 * 1024 };

struct tether {
    struct node *node;
    tether_ended *ended;
    pid_t pid;
    int stdio;
    int errors;
    struct evbuffer *unsent;
    struct evbuffer *for_keeper; /* held back until it has greeted us */
    size_t mark_matched;         /* how much of the mark on stdout has come */
    struct watch *writable;
    struct watch *readable;
    struct watch *errors_readable;
};

static bool keeper_runs(const struct tether *tether)
{
    return tether->mark_matched == strlen(BULLETIN_STDOUT_MARK);
}

static void on_writable(void *context)
{
    struct tether *tether = context;
    if (keeper_runs(tether) || tether->node->bulletin.version)
        evbuffer_add_buffer(tether->unsent, tether->for_keeper);
    const bool broken = evbuffer_get_length(tether->unsent) > 0 &&
                        evbuffer_write(tether->unsent, tether->stdio) < 0 && errno != EAGAIN;
    if (!broken && evbuffer_get_length(tether->unsent) > 0) {
        loop_start(tether->writable);
        return;
    }
    loop_stop(tether->writable);
    if (keeper_runs(tether)) {
        door_receive(tether->node->job->door, tether->stdio, TRANSPORT_STDIO);
        tether->stdio = -1;
    }
}

/* Returns how many of the bytes come before the end of the mark. */
static size_t seek_mark(struct tether *tether, const char *bytes, size_t length)
{
    static const char mark[] = BULLETIN_STDOUT_MARK;
    size_t used = 0;
    for (; used < length && !keeper_runs(tether); used++) {
        if (bytes[used] != mark[tether->mark_matched])
            tether->mark_matched = 0;
        if (bytes[used] == mark[tether->mark_matched])
            tether->mark_matched++;
    }
    return used;
}

/* Peeks first, so as to take nothing that follows the mark. */
static void on_readable(void *context)
{
    struct tether *tether = context;
    char bytes[4096];
    const ssize_t got = recv(tether->stdio, bytes, sizeof bytes, MSG_PEEK);
    if (got > 0)
        recv(tether->stdio, bytes, seek_mark(tether, bytes, (size_t)got), 0);
    if (keeper_runs(tether) || got == 0 || (got < 0 && errno != EAGAIN)) {
        loop_stop(tether->readable);
        on_writable(tether);
    }
}

/* Returns whether there may be more. */
static bool hear(struct tether *tether)
{
    char bytes[4096];
    const ssize_t got = read(tether->errors, bytes, sizeof bytes);
    if (got > 0)
        node_hear(tether->node, bytes, (size_t)got);
    else if (got == 0 || errno != EAGAIN)
        loop_stop(tether->errors_readable);
    return got > 0;
}

static void on_errors_readable(void *context)
{
    struct tether *tether = context;
    hear(tether);
    if (evbuffer_get_length(tether->for_keeper) > 0)
        on_writable(tether);
}

static void destroy(struct tether *tether)
{
    tether->node->starter_data = NULL;
    loop_destroy(&tether->writable);
    loop_destroy(&tether->readable);
    loop_destroy(&tether->errors_readable);
    file_close(&tether->stdio);
    file_close(&tether->errors);
    evbuffer_free(tether->unsent);
    evbuffer_free(tether->for_keeper);
    free(tether);
}

/* Its stderr need not end with it: a master connection of ssh's may hold that open. */
static void on_ended(void *context, int wait_status)
{
    enum { READS_TO_EMPTY_A_PIPE = 256 };
    struct tether *tether = context;
    for (int i = 0; i < READS_TO_EMPTY_A_PIPE && hear(tether); i++)
        continue;
    struct node *node = tether->node;
    tether_ended *ended = tether->ended;
    node_hear(node, "\n", 1);
    destroy(tether);
    ended(node, wait_status);
}

static void queue_input(struct tether *tether, const struct tether_start *start)
{
    struct buffer packed = {0};
    struct buffer block = {0};
    orders_pack(&packed, &start->orders);
    pack_bytes(&block, packed.bytes, packed.length);
    if (start->before)
        evbuffer_add_reference(tether->unsent, start->before->bytes, start->before->length, NULL,
                               NULL);
    struct evbuffer *rest = start->is_keeper_itself ? tether->unsent : tether->for_keeper;
    evbuffer_add(rest, block.bytes, block.length);
    if (start->after)
        evbuffer_add_reference(rest, start->after->bytes, start->after->length, NULL, NULL);
    buffer_clear(&packed);
    buffer_clear(&block);
}

/* Returns 0, or an errno. */
static int spawn_child(struct tether *tether, struct spawn spawn)
{
    int stdio[2] = {-1, -1};
    int errors[2] = {-1, -1};
    struct spawn_failure failure = {0};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stdio) < 0 ||
        pipe2(errors, O_CLOEXEC) < 0) {
        failure.code = errno;
    } else {
        spawn.descriptors[STDIN_FILENO] = spawn.descriptors[STDOUT_FILENO] = stdio[1];
        spawn.descriptors[STDERR_FILENO] = errors[1];
        setsockopt(stdio[1], SOL_SOCKET, SO_SNDBUF, &(int){ROOM_FOR_OUTPUT}, sizeof(int));
        spawn.new_session = true; /* the terminal's Ctrl-C is for us to pass on */
        tether->pid = spawn_start(&spawn, &failure);
    }
    tether->stdio = file_move_up(stdio[0]);
    tether->errors = file_move_up(errors[0]);
    file_close(&stdio[1]);
    file_close(&errors[1]);
    return failure.code;
}

int tether_start(struct node *node, const struct tether_start *start, struct error *error)
{
    struct tether *tether = memory_new(1, sizeof *tether);
    *tether = (struct tether){.node = node,
                              .ended = start->ended,
                              .unsent = evbuffer_new(),
                              .for_keeper = evbuffer_new()};
    node->starter_data = tether;
    const int cause = spawn_child(tether, start->spawn);
    if (cause) {
        destroy(tether);
        return error_set(error, "cannot run %s on the launch host: %s", start->spawn.path,
                         strerror(cause));
    }
    file_set_nonblocking(tether->stdio);
    file_set_nonblocking(tether->errors);
    queue_input(tether, start);
    tether->writable = loop_on_writable(tether->stdio, on_writable, tether);
    tether->readable = loop_on_readable(tether->stdio, on_readable, tether);
    tether->errors_readable = loop_on_readable(tether->errors, on_errors_readable, tether);
    on_writable(tether);
    loop_on_child(tether->pid, on_ended, tether);
    return 0;
}

bool tether_signal(const struct node *node, int signal_number)
{
    const struct tether *tether = node->starter_data;
    return tether && kill(-tether->pid, signal_number) == 0;
}
