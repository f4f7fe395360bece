/* A minirun-rdma child, and the end of what it has printed. */
#include "network/rdma_relay.h"

#include "common/child.h"
#include "common/file.h"
#include "common/loop.h"
#include "common/memory.h"
#include "common/text.h"
#include "rdma/rdma_client.h"
#include "rdma/rdma_status.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { KEPT_OUTPUT = 4096 };

struct rdma_relay {
    struct child *child; /* NULL once it has ended */
    struct buffer output;
    struct buffer errors;
    struct watch *conclusion; /* NULL until it is told to end */
    rdma_relay_ended *ended;
    void *context;
};

static void on_printed(void *context, int stream, const char *bytes, size_t length)
{
    struct rdma_relay *relay = context;
    buffer_add_tail(stream == STDOUT_FILENO ? &relay->output : &relay->errors, bytes, length,
                    KEPT_OUTPUT);
}

static void on_ended(void *context, int wait_status)
{
    (void)wait_status;
    struct rdma_relay *relay = context;
    relay->child = NULL;
    if (relay->conclusion)
        loop_trigger(relay->conclusion);
}

static void conclude(void *context)
{
    struct rdma_relay *relay = context;
    struct list lines = {0};
    list_split(&lines, buffer_text(&relay->errors), "\n");
    if (relay->ended)
        relay->ended(relay->context, text_after(buffer_text(&relay->output), "\n" RDMA_CALLING),
                     lines.count ? lines.items[lines.count - 1] : "");
    list_clear(&lines);
    loop_destroy(&relay->conclusion);
    buffer_clear(&relay->output);
    buffer_clear(&relay->errors);
    free(relay);
}

struct rdma_relay *rdma_relay_start(char *const *arguments, int *fd)
{
    static const struct child_handlers handlers = {.printed = on_printed, .ended = on_ended};
    struct list argv = {0};
    list_adopt(&argv, file_beside_self(RDMA_PROGRAM));
    list_extend(&argv, arguments);
    const struct spawn spawn = {.path = argv.items[0],
                                .argv = argv.items,
                                .environment = environ,
                                .limits = &(struct spawn_limit){.resource = RLIMIT_CORE},
                                .limit_count = 1};
    struct rdma_relay *relay = memory_new(1, sizeof *relay);
    relay->child = child_start(spawn, CHILD_SOCKET_ON_STDIN, &handlers, relay);
    list_clear(&argv);
    if (!relay->child) {
        free(relay);
        return NULL;
    }
    *fd = child_take_input(relay->child);
    return relay;
}

void rdma_relay_end(struct rdma_relay *relay, rdma_relay_ended *ended, void *context)
{
    relay->ended = ended;
    relay->context = context;
    relay->conclusion = loop_timer(conclude, relay);
    if (relay->child)
        kill(child_pid(relay->child), SIGKILL);
    else
        loop_trigger(relay->conclusion);
}
