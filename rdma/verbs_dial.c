/* A node's end of the RDMA relay. Most of the launch host's addresses are not on the fabric, so all
 * are resolved at once. Those that resolve are tried one at a time, because a connection takes
 * locked memory on both hosts. A slow attempt is dropped if another address is waiting. */
#include "rdma/verbs_dial.h"

#include "common/memory.h"
#include "protocol/timeouts.h"
#include "rdma/rdma_status.h"
#include "rdma/verbs_events.h"
#include "rdma/verbs_queue.h"
#include "rdma/verbs_stream.h"
#include "transport/address.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RESOLVE_TIMEOUT_MS = 1500 };

/* How far an attempt got. The error of the one that got furthest is reported. */
enum progress { PROGRESS_NONE, PROGRESS_ON_FABRIC, PROGRESS_RESOLVED, PROGRESS_CONNECTING };

struct target {
    const char *address;
    struct rdma_cm_id *id; /* NULL once it has failed */
    enum progress progress;
    bool is_off_fabric;
    struct error failure;
};

struct dialer {
    struct verbs_events events;
    struct target *targets;
    size_t count;
    struct target *current;
    struct verbs_stream *stream; /* to `current` */
    struct watch *attempt_timer;
    double silence_timeout;
    bool succeeded;
};

static void abandon(struct dialer *dialer, struct target *target)
{
    if (!target->id)
        return;
    if (target == dialer->current) {
        verbs_stream_destroy(dialer->stream);
        dialer->stream = NULL;
        dialer->current = NULL;
    }
    rdma_destroy_id(target->id);
    target->id = NULL;
}

static void give_up(struct dialer *dialer, struct target *target, int code)
{
    if (target->progress == PROGRESS_NONE && (code == ENODEV || code == ENETUNREACH)) {
        target->is_off_fabric = true;
        error_set(&target->failure, "no RDMA device is on the network of %s", target->address);
    } else if (code == ECONNREFUSED) {
        error_set(&target->failure, "%s refused the RDMA connection", target->address);
    } else {
        error_set(&target->failure, "%s is unreachable by RDMA: %s", target->address,
                  strerror(code));
        if (target->progress == PROGRESS_NONE)
            target->progress = PROGRESS_ON_FABRIC;
    }
    abandon(dialer, target);
}

static void on_stream_ended(void *context, const char *failure)
{
    struct dialer *dialer = context;
    const bool was_open = verbs_stream_is_open(dialer->stream);
    dialer->succeeded = !failure;
    if (failure)
        error_set(&dialer->current->failure, "%s", failure);
    abandon(dialer, dialer->current);
    if (was_open) /* bytes have passed, so no other connection can take over */
        for (size_t i = 0; i < dialer->count; i++)
            abandon(dialer, &dialer->targets[i]);
    loop_trigger(dialer->attempt_timer);
}

static void connect_to(struct dialer *dialer, struct target *target)
{
    if (dialer->current)
        give_up(dialer, dialer->current, ETIMEDOUT);
    printf(RDMA_CALLING "%s by RDMA\n", target->address);
    dialer->current = target;
    target->progress = PROGRESS_CONNECTING;
    dialer->stream =
        verbs_stream_create(target->id, STDIN_FILENO, 1, on_stream_ended, dialer, &target->failure);
    if (dialer->stream)
        verbs_stream_expect_beats(dialer->stream, dialer->silence_timeout);
    struct rdma_conn_param parameters = verbs_queue_prepare(target->id, dialer->silence_timeout);
    if (!dialer->stream)
        abandon(dialer, target);
    else if (rdma_connect(target->id, &parameters) < 0)
        give_up(dialer, target, errno);
    else
        loop_start_after(dialer->attempt_timer, RDMA_ADDRESS_TIMEOUT);
}

static bool is_busy(const struct dialer *dialer)
{
    return dialer->current &&
           (loop_is_started(dialer->attempt_timer) || verbs_stream_is_open(dialer->stream));
}

/* Connects to the next address if it is time to, and ends the loop when none is left. */
static void try_next(void *context)
{
    struct dialer *dialer = context;
    for (size_t i = 0; i < dialer->count && !is_busy(dialer); i++)
        if (dialer->targets[i].id && dialer->targets[i].progress == PROGRESS_RESOLVED)
            connect_to(dialer, &dialer->targets[i]);
    for (size_t i = 0; i < dialer->count; i++)
        if (dialer->targets[i].id)
            return;
    loop_quit();
}

static void on_event(void *context, const struct verbs_event *event)
{
    struct dialer *dialer = context;
    struct target *target = event->id->context;
    if (event->type == RDMA_CM_EVENT_ADDR_RESOLVED) {
        target->progress = PROGRESS_ON_FABRIC;
        if (rdma_resolve_route(target->id, RESOLVE_TIMEOUT_MS) < 0)
            give_up(dialer, target, errno);
    } else if (event->type == RDMA_CM_EVENT_ROUTE_RESOLVED) {
        target->progress = PROGRESS_RESOLVED;
    } else if (event->type == RDMA_CM_EVENT_ESTABLISHED) {
        verbs_stream_greet(dialer->stream);
    } else if (event->type == RDMA_CM_EVENT_ADDR_CHANGE) {
        return; /* a bond has failed over, and the connection may well survive it */
    } else if (target == dialer->current && (event->type == RDMA_CM_EVENT_DISCONNECTED ||
                                             verbs_stream_is_open(dialer->stream))) {
        verbs_stream_disconnected(dialer->stream);
    } else if (event->refusal[0]) {
        error_set(&target->failure, "on the launch host, %s", event->refusal);
        abandon(dialer, target);
    } else if (event->type == RDMA_CM_EVENT_REJECTED) {
        give_up(dialer, target, ECONNREFUSED);
    } else {
        give_up(dialer, target, event->status < 0 ? -event->status : ECONNABORTED);
    }
    try_next(dialer);
}

static void resolve(struct dialer *dialer, struct target *target, uint32_t port)
{
    union address address;
    if (address_parse(target->address, port, &address) < 0)
        error_set(&target->failure, "%s is not a numeric address", target->address);
    else if (rdma_create_id(dialer->events.channel, &target->id, target, RDMA_PS_TCP) < 0 ||
             rdma_resolve_addr(target->id, NULL, &address.any, RESOLVE_TIMEOUT_MS) < 0)
        give_up(dialer, target, errno);
}

static enum rdma_status explain(const struct dialer *dialer, struct error *error)
{
    struct list reasons = {0};
    for (int progress = PROGRESS_CONNECTING; progress >= 0 && reasons.count == 0; progress--)
        for (size_t i = 0; i < dialer->count; i++)
            if ((int)dialer->targets[i].progress == progress && dialer->targets[i].failure.text[0])
                list_add_unique(&reasons, dialer->targets[i].failure.text);
    char *text = list_join(&reasons, "; ");
    error_set(error, "%s", text);
    free(text);
    list_clear(&reasons);
    for (size_t i = 0; i < dialer->count; i++)
        if (!dialer->targets[i].is_off_fabric)
            return RDMA_STATUS_UNUSABLE;
    return RDMA_STATUS_NO_FABRIC;
}

enum rdma_status verbs_dial_run(uint32_t port, double silence_timeout, char *const *addresses,
                                size_t count, struct error *error)
{
    struct dialer dialer = {.events = {.handle = on_event, .context = &dialer},
                            .count = count,
                            .silence_timeout = silence_timeout};
    puts("looking for the launch host on the RDMA fabric");
    if (verbs_events_open(&dialer.events, error) < 0)
        return RDMA_STATUS_UNUSABLE;
    dialer.targets = memory_new(count, sizeof *dialer.targets);
    dialer.attempt_timer = loop_timer(try_next, &dialer);
    for (size_t i = 0; i < count; i++) {
        dialer.targets[i].address = addresses[i];
        resolve(&dialer, &dialer.targets[i], port);
    }
    loop_trigger(dialer.attempt_timer);
    loop_run();
    const enum rdma_status result = dialer.succeeded ? RDMA_STATUS_FINE : explain(&dialer, error);
    loop_destroy(&dialer.attempt_timer);
    free(dialer.targets);
    verbs_events_close(&dialer.events);
    return result;
}
