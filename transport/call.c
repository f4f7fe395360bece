/* The daemon's side of the handshake. */
#include "transport/call.h"

#include "common/file.h"
#include "common/loop.h"
#include "common/memory.h"
#include "common/text.h"
#include "transport/address.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEAD_START 0.1
/* Of the start timeout. The rest is left for the next transport. */
#define PATIENCE_ONCE_CONNECTED 0.5

struct attempt {
    struct call *call;
    const char *address; /* NULL on a ready-made stream */
    int fd;
    struct watch *watch; /* NULL before the attempt begins and after it ends */
    struct welcome welcome;
    size_t received;
};

struct call {
    const struct orders *orders;
    struct key_pair keys;
    struct attempt *attempts;
    size_t count;
    size_t begun;
    size_t failed;
    struct watch *next;
    struct watch *deadline;
    double timeout;
    struct buffer reasons;
    call_finished *finished;
    void *context;
};

static void give_up(struct attempt *attempt, const char *reason)
{
    struct call *call = attempt->call;
    buffer_separate(&call->reasons, "; ");
    if (attempt->address)
        buffer_format(&call->reasons, "%s port %u: ", attempt->address, call->orders->tcp_port);
    buffer_format(&call->reasons, "%s", reason);
    loop_destroy(&attempt->watch);
    file_close(&attempt->fd);
    call->failed++;
    loop_trigger(call->next);
}

static void finish(struct call *call, struct call_result result)
{
    char *silence = text_format("no answer in %g s", call->timeout);
    for (size_t i = 0; i < call->begun; i++)
        if (call->attempts[i].watch)
            give_up(&call->attempts[i], silence);
    free(silence);
    loop_destroy(&call->next);
    loop_destroy(&call->deadline);
    result.reason = call->count ? buffer_text(&call->reasons) : "the launch host has no address";
    call->finished(call->context, &result);
    buffer_clear(&call->reasons);
    free(call->attempts);
    free(call);
}

static void fail(void *call)
{
    finish(call, (struct call_result){.fd = -1});
}

static void on_readable(void *context)
{
    struct attempt *attempt = context;
    struct call *call = attempt->call;
    const ssize_t got = read(attempt->fd, (char *)&attempt->welcome + attempt->received,
                             sizeof attempt->welcome - attempt->received);
    if (got <= 0) {
        if (got == 0 || errno != EAGAIN)
            give_up(attempt, got == 0 ? "closed by the other end" : strerror(errno));
        return;
    }
    attempt->received += (size_t)got;
    if (attempt->received < sizeof attempt->welcome)
        return;
    struct call_result result = {.fd = attempt->fd};
    struct proof confirm;
    struct error error;
    if (handshake_confirm(&call->keys, &call->orders->ticket, &attempt->welcome, &result.keys,
                          &confirm, &error) < 0) {
        give_up(attempt, error.text);
    } else if (file_write_all(attempt->fd, &confirm, sizeof confirm) < 0) {
        give_up(attempt, strerror(errno));
    } else {
        loop_destroy(&attempt->watch);
        finish(call, result);
    }
}

/* Somebody listens, so the way is open: silence now most likely means a busy launcher. */
static void wait_longer(struct call *call)
{
    const double patience = call->orders->start_timeout_ms / 1000.0 * PATIENCE_ONCE_CONNECTED;
    if (patience <= call->timeout)
        return;
    call->timeout = patience;
    loop_start_after(call->deadline, patience);
}

/* If connecting failed, the write says why. */
static void on_connected(void *context)
{
    struct attempt *attempt = context;
    const struct hello hello = handshake_hello(&attempt->call->keys, attempt->call->orders->node);
    if (file_write_all(attempt->fd, &hello, sizeof hello) < 0) {
        give_up(attempt, strerror(errno));
        return;
    }
    loop_destroy(&attempt->watch);
    attempt->watch = loop_on_readable(attempt->fd, on_readable, attempt);
    if (attempt->address)
        wait_longer(attempt->call);
}

static void begin_next(void *context)
{
    struct call *call = context;
    if (call->failed == call->count) {
        fail(call);
        return;
    }
    if (call->begun == call->count)
        return;
    struct attempt *attempt = &call->attempts[call->begun++];
    attempt->call = call;
    if (attempt->address)
        attempt->fd = address_connect(attempt->address, call->orders->tcp_port);
    if (attempt->fd < 0) {
        give_up(attempt, strerror(errno));
        return;
    }
    attempt->watch = loop_on_writable(attempt->fd, on_connected, attempt);
    loop_start(attempt->watch);
    loop_start_after(call->next, HEAD_START);
}

static struct call *create(const struct orders *orders, size_t count, double timeout,
                           call_finished *finished, void *context)
{
    struct call *call = memory_new(1, sizeof *call);
    *call = (struct call){.orders = orders,
                          .attempts = memory_new(count, sizeof(struct attempt)),
                          .count = count,
                          .next = loop_timer(begin_next, call),
                          .deadline = loop_timer(fail, call),
                          .timeout = timeout,
                          .finished = finished,
                          .context = context};
    handshake_create_keys(&call->keys);
    loop_trigger(call->next);
    loop_start_after(call->deadline, timeout);
    return call;
}

struct call *call_by_tcp(const struct orders *orders, double timeout, call_finished *finished,
                         void *context)
{
    struct call *call = create(orders, orders->addresses.count, timeout, finished, context);
    for (size_t i = 0; i < call->count; i++)
        call->attempts[i].address = orders->addresses.items[i];
    return call;
}

struct call *call_on_stream(const struct orders *orders, int fd, double timeout,
                            call_finished *finished, void *context)
{
    struct call *call = create(orders, 1, timeout, finished, context);
    call->attempts[0] = (struct attempt){.fd = fd};
    return call;
}
