/* A keeper's streams, from the start of the child until the listener takes them over. Login scripts
 * may print anything first, so the keeper's own stdout begins behind a mark. */
#include "launcher/starter/keeper_child.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "common/child.h"
#include "common/limit.h"
#include "common/memory.h"

struct keeper_child {
    struct node *node;
    struct child *child;
    struct buffer bootstrap; /* until it is sent */
    const struct buffer *after;
    size_t mark_matched; /* how much of the mark on stdout has come */
    struct watch *readable;
    void (*hear)(void *context, const char *bytes, size_t length);
    void (*ended)(void *context, int wait_status);
    void *context;
};

static bool has_seen_mark(const struct keeper_child *keeper)
{
    return keeper->mark_matched == strlen(KEEPER_REPORT_STDOUT_MARK);
}

static void send_bootstrap(struct keeper_child *keeper)
{
    if (keeper->bootstrap.length == 0)
        return;
    child_write(keeper->child, &keeper->bootstrap);
    buffer_clear(&keeper->bootstrap);
    if (keeper->after)
        child_write_borrowed(keeper->child, keeper->after);
}

static void hand_to_listener_if_ready(void *context)
{
    const struct keeper_child *keeper = context;
    if (has_seen_mark(keeper) && child_is_drained(keeper->child))
        listener_add_connection(keeper->node->job->listener, child_take_input(keeper->child),
                                TRANSPORT_STDIO);
}

/* Returns how many of the bytes come before the end of the mark. */
static size_t seek_mark(struct keeper_child *keeper, const char *bytes, size_t length)
{
    static const char mark[] = KEEPER_REPORT_STDOUT_MARK;
    size_t used = 0;
    for (; used < length && !has_seen_mark(keeper); used++) {
        if (bytes[used] != mark[keeper->mark_matched])
            keeper->mark_matched = 0;
        if (bytes[used] == mark[keeper->mark_matched])
            keeper->mark_matched++;
    }
    return used;
}

/* Peeks first, so as to take nothing that follows the mark. */
static void on_readable(void *context)
{
    struct keeper_child *keeper = context;
    const int fd = child_input(keeper->child);
    char bytes[4096];
    const ssize_t got = recv(fd, bytes, sizeof bytes, MSG_PEEK);
    if (got > 0)
        recv(fd, bytes, seek_mark(keeper, bytes, (size_t)got), 0);
    if (has_seen_mark(keeper) || got == 0 || (got < 0 && errno != EAGAIN))
        loop_stop(keeper->readable);
    if (has_seen_mark(keeper))
        send_bootstrap(keeper);
    hand_to_listener_if_ready(keeper);
}

static void hear(const struct keeper_child *keeper, const char *bytes, size_t length)
{
    if (keeper->hear)
        keeper->hear(keeper->context, bytes, length);
    else
        node_hear(keeper->node, bytes, length);
}

static void on_printed(void *context, int stream, const char *bytes, size_t length)
{
    (void)stream;
    struct keeper_child *keeper = context;
    hear(keeper, bytes, length);
    if (keeper->node->keeper_report.version)
        send_bootstrap(keeper);
}

static void on_ended(void *context, int wait_status)
{
    struct keeper_child *keeper = context;
    loop_destroy(&keeper->readable);
    hear(keeper, "\n", 1);
    keeper->node->starter_data = NULL;
    keeper->ended(keeper->context, wait_status);
    buffer_clear(&keeper->bootstrap);
    free(keeper);
}

int keeper_child_start(struct node *node, const struct keeper_child_start *start,
                       struct error *error)
{
    static const struct child_handlers handlers = {on_printed, hand_to_listener_if_ready, on_ended};
    struct keeper_child *keeper = memory_new(1, sizeof *keeper);
    *keeper = (struct keeper_child){.node = node,
                                    .after = start->after,
                                    .hear = start->hear,
                                    .ended = start->ended,
                                    .context = start->context};
    struct spawn spawn = start->spawn;
    spawn.new_session = !start->stays_in_session; /* either way, Ctrl-C is for us to pass on */
    keeper->child = child_start(spawn, CHILD_SOCKET_ON_STDIN_AND_STDOUT, &handlers, keeper);
    if (!keeper->child) {
        error_set(error, "cannot run %s on the launch host: %s", spawn.path, limit_strerror(errno));
        free(keeper);
        return -1;
    }
    node->starter_data = keeper;
    keeper->bootstrap = keeper_pack_bootstrap(&start->bootstrap);
    keeper->readable = loop_on_readable(child_input(keeper->child), on_readable, keeper);
    if (start->before)
        child_write_borrowed(keeper->child, start->before);
    if (start->is_keeper_itself)
        send_bootstrap(keeper);
    return 0;
}

void *keeper_child_context(const struct node *node)
{
    const struct keeper_child *keeper = node->starter_data;
    return keeper ? keeper->context : NULL;
}

pid_t keeper_child_pid(const struct node *node)
{
    const struct keeper_child *keeper = node->starter_data;
    return child_pid(keeper->child);
}

bool keeper_child_signal(const struct node *node, int signal_number)
{
    const struct keeper_child *keeper = node->starter_data;
    return keeper && kill(-child_pid(keeper->child), signal_number) == 0;
}

void keeper_child_end_input(const struct node *node)
{
    const struct keeper_child *keeper = node->starter_data;
    if (keeper && child_input(keeper->child) >= 0)
        shutdown(child_input(keeper->child), SHUT_WR);
}
