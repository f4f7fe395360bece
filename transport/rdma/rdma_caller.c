/* A node's end of the bridge. Most of the launch host's addresses are not on the fabric, so all
 * are resolved at once. Those that resolve are called one at a time, since a call takes locked
 * memory on both hosts; one that is slow gives way if another is waiting. */
#include "transport/rdma/rdma_caller.h"

#include "common/memory.h"
#include "transport/address.h"
#include "transport/rdma/rdma_events.h"
#include "transport/rdma/rdma_queue.h"
#include "transport/rdma/rdma_stream.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE 1.0

enum { RESOLVE_TIMEOUT_MS = 1500 };

/* How far an address has come. The failure of the one that came furthest says most. */
enum progress { PROGRESS_NONE, PROGRESS_ON_FABRIC, PROGRESS_RESOLVED, PROGRESS_CALLED };

struct target {
    const char *address;
    struct rdma_cm_id *id; /* NULL once it has failed */
    enum progress progress;
    struct error failure;
};

struct caller {
    struct rdma_events events;
    struct target *targets;
    size_t count;
    struct target *called;
    struct rdma_stream *stream; /* to the one that is called */
    struct watch *patience;
    bool succeeded;
};

static void abandon(struct caller *caller, struct target *target)
{
    if (!target->id)
        return;
    if (target == caller->called) {
        rdma_stream_destroy(caller->stream);
        caller->stream = NULL;
        caller->called = NULL;
    }
    rdma_destroy_id(target->id);
    target->id = NULL;
}

static void give_up(struct caller *caller, struct target *target, int code)
{
    if (target->progress == PROGRESS_NONE && (code == ENODEV || code == ENETUNREACH)) {
        error_set(&target->failure, "no RDMA device is on the network of %s", target->address);
    } else if (code == ECONNREFUSED) {
        error_set(&target->failure, "%s refused the RDMA connection", target->address);
    } else {
        error_set(&target->failure, "%s is unreachable by RDMA: %s", target->address,
                  strerror(code));
        if (target->progress == PROGRESS_NONE)
            target->progress = PROGRESS_ON_FABRIC;
    }
    abandon(caller, target);
}

static void on_stream_ended(void *context, const char *failure)
{
    struct caller *caller = context;
    const bool was_open = rdma_stream_is_open(caller->stream);
    caller->succeeded = !failure;
    if (failure)
        error_set(&caller->called->failure, "%s", failure);
    abandon(caller, caller->called);
    if (was_open) /* bytes have passed, so no other connection can take over */
        for (size_t i = 0; i < caller->count; i++)
            abandon(caller, &caller->targets[i]);
    loop_trigger(caller->patience);
}

static void call(struct caller *caller, struct target *target)
{
    if (caller->called)
        give_up(caller, caller->called, ETIMEDOUT);
    printf("calling %s by RDMA\n", target->address);
    caller->called = target;
    target->progress = PROGRESS_CALLED;
    caller->stream =
        rdma_stream_create(target->id, STDIN_FILENO, 1, on_stream_ended, caller, &target->failure);
    struct rdma_conn_param parameters = rdma_queue_parameters();
    if (!caller->stream)
        abandon(caller, target);
    else if (rdma_connect(target->id, &parameters) < 0)
        give_up(caller, target, errno);
    else
        loop_start_after(caller->patience, PATIENCE);
}

static bool is_busy(const struct caller *caller)
{
    return caller->called &&
           (loop_is_started(caller->patience) || rdma_stream_is_open(caller->stream));
}

/* Calls the next address if it is time to, and ends the loop when none is left. */
static void choose(void *context)
{
    struct caller *caller = context;
    for (size_t i = 0; i < caller->count && !is_busy(caller); i++)
        if (caller->targets[i].id && caller->targets[i].progress == PROGRESS_RESOLVED)
            call(caller, &caller->targets[i]);
    for (size_t i = 0; i < caller->count; i++)
        if (caller->targets[i].id)
            return;
    loop_quit();
}

static void on_event(void *context, const struct rdma_event *event)
{
    struct caller *caller = context;
    struct target *target = event->id->context;
    if (event->type == RDMA_CM_EVENT_ADDR_RESOLVED) {
        target->progress = PROGRESS_ON_FABRIC;
        if (rdma_resolve_route(target->id, RESOLVE_TIMEOUT_MS) < 0)
            give_up(caller, target, errno);
    } else if (event->type == RDMA_CM_EVENT_ROUTE_RESOLVED) {
        target->progress = PROGRESS_RESOLVED;
    } else if (event->type == RDMA_CM_EVENT_ESTABLISHED) {
        rdma_stream_greet(caller->stream);
    } else if (event->type == RDMA_CM_EVENT_ADDR_CHANGE) {
        return; /* a bond has failed over, and the connection may well survive it */
    } else if (target == caller->called &&
               (event->type == RDMA_CM_EVENT_DISCONNECTED || rdma_stream_is_open(caller->stream))) {
        rdma_stream_disconnected(caller->stream);
    } else if (event->refusal[0]) {
        error_set(&target->failure, "on the launch host, %s", event->refusal);
        abandon(caller, target);
    } else if (event->type == RDMA_CM_EVENT_REJECTED) {
        give_up(caller, target, ECONNREFUSED);
    } else {
        give_up(caller, target, event->status < 0 ? -event->status : ECONNABORTED);
    }
    choose(caller);
}

static void resolve(struct caller *caller, struct target *target, uint32_t port)
{
    union address address;
    if (address_parse(target->address, port, &address) < 0)
        error_set(&target->failure, "%s is not a numeric address", target->address);
    else if (rdma_create_id(caller->events.channel, &target->id, target, RDMA_PS_TCP) < 0 ||
             rdma_resolve_addr(target->id, NULL, &address.any, RESOLVE_TIMEOUT_MS) < 0)
        give_up(caller, target, errno);
}

static int explain(const struct caller *caller, struct error *error)
{
    struct list reasons = {0};
    for (int progress = PROGRESS_CALLED; progress >= 0 && reasons.count == 0; progress--)
        for (size_t i = 0; i < caller->count; i++)
            if ((int)caller->targets[i].progress == progress && caller->targets[i].failure.text[0])
                list_add_unique(&reasons, caller->targets[i].failure.text);
    char *text = list_join(&reasons, "; ");
    error_set(error, "%s", text);
    free(text);
    list_clear(&reasons);
    return -1;
}

int rdma_caller_run(uint32_t port, char *const *addresses, size_t count, struct error *error)
{
    struct caller caller = {.events = {.handle = on_event, .context = &caller}, .count = count};
    puts("looking for the launch host on the RDMA fabric");
    if (rdma_events_open(&caller.events, error) < 0)
        return -1;
    caller.targets = memory_new(count, sizeof *caller.targets);
    caller.patience = loop_timer(choose, &caller);
    for (size_t i = 0; i < count; i++) {
        caller.targets[i].address = addresses[i];
        resolve(&caller, &caller.targets[i], port);
    }
    loop_trigger(caller.patience);
    loop_run();
    const int result = caller.succeeded ? 0 : explain(&caller, error);
    loop_destroy(&caller.patience);
    free(caller.targets);
    rdma_events_close(&caller.events);
    return result;
}
