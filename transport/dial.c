/* The daemon's side of the handshake. An attempt starts on each address in turn, a moment after the
 * one before. Each attempt connects, sends a hello, checks the welcome and sends the
 * confirmation. */
#include "transport/dial.h"

#include "common/file.h"
#include "common/loop.h"
#include "common/memory.h"
#include "common/text.h"
#include "protocol/timeouts.h"
#include "transport/address.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define NEXT_ADDRESS_DELAY 0.1

/* So many addresses get the whole delay, and are named if all fail. */
enum { LIKELY_ADDRESSES = 6 };

struct attempt {
    struct dial *dial;
    const char *address; /* NULL on a ready-made stream */
    int fd;
    struct watch *watch; /* NULL before the attempt begins and after it ends */
    bool is_connected;
    struct welcome welcome;
    size_t received;
};

struct dial {
    const struct bootstrap *bootstrap;
    struct key_pair keys;
    struct attempt *attempts;
    size_t count;
    size_t begun;
    size_t failed;
    struct watch *next;
    struct watch *deadline;
    double timeout;
    struct buffer reasons;
    dial_finished *finished;
    void *context;
};

static void give_up(struct attempt *attempt, const char *reason)
{
    struct dial *dial = attempt->dial;
    if (attempt - dial->attempts < LIKELY_ADDRESSES) {
        buffer_separate(&dial->reasons, "; ");
        if (attempt->address)
            buffer_format(&dial->reasons, "%s port %u: ", attempt->address,
                          dial->bootstrap->tcp_port);
        buffer_format(&dial->reasons, "%s", reason);
    }
    loop_destroy(&attempt->watch);
    file_close(&attempt->fd);
    dial->failed++;
    loop_trigger(dial->next);
}

static void finish(struct dial *dial, struct dial_result result)
{
    char *silence = text_format("no answer in %g s", dial->timeout);
    for (size_t i = 0; i < dial->begun; i++)
        if (dial->attempts[i].watch)
            give_up(&dial->attempts[i], silence);
    free(silence);
    if (dial->count > LIKELY_ADDRESSES)
        buffer_format(&dial->reasons, "; nor at %zu more", dial->count - LIKELY_ADDRESSES);
    loop_destroy(&dial->next);
    loop_destroy(&dial->deadline);
    result.reason = dial->count ? buffer_text(&dial->reasons) : "the launch host has no address";
    dial->finished(dial->context, &result);
    buffer_clear(&dial->reasons);
    free(dial->attempts);
    free(dial);
}

static void fail(void *dial)
{
    finish(dial, (struct dial_result){.fd = -1});
}

/* A launcher that is stopped accepts connections, but does not answer. Where no other transport is
 * left, we wait on: it has a deadline of its own, and keep-alive tells if its host has gone. */
static void on_deadline(void *context)
{
    struct dial *dial = context;
    const bool is_last = !(dial->bootstrap->transports & 1U << TRANSPORT_STDIO);
    bool waits_on = false;
    for (const struct attempt *one = dial->attempts; one < dial->attempts + dial->begun; one++)
        if (is_last && one->watch && one->address && one->is_connected)
            waits_on |= setsockopt(one->fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int)) == 0;
    if (waits_on)
        loop_start_after(dial->deadline, dial->timeout);
    else
        fail(dial);
}

static void on_readable(void *context)
{
    struct attempt *attempt = context;
    struct dial *dial = attempt->dial;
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
    struct dial_result result = {.fd = attempt->fd};
    struct proof confirm;
    struct error error;
    if (handshake_confirm(&dial->keys, dial->bootstrap->node, &dial->bootstrap->ticket,
                          &attempt->welcome, &result.keys, &confirm, &error) < 0) {
        give_up(attempt, error.text);
    } else if (file_write_all(attempt->fd, &confirm, sizeof confirm) < 0) {
        give_up(attempt, strerror(errno));
    } else {
        loop_destroy(&attempt->watch);
        finish(dial, result);
    }
}

/* The connection works, so a late answer most likely means that the launcher is busy. */
static void wait_longer(struct dial *dial)
{
    const double timeout = dial->bootstrap->start_timeout_ms / 1000.0 * CONNECTED_TIMEOUT_SHARE;
    if (timeout <= dial->timeout)
        return;
    dial->timeout = timeout;
    loop_start_after(dial->deadline, timeout);
}

/* If connecting failed, the write says why. */
static void on_connected(void *context)
{
    struct attempt *attempt = context;
    const struct hello hello =
        handshake_hello(&attempt->dial->keys, attempt->dial->bootstrap->node);
    if (file_write_all(attempt->fd, &hello, sizeof hello) < 0) {
        give_up(attempt, strerror(errno));
        return;
    }
    loop_destroy(&attempt->watch);
    attempt->is_connected = true;
    attempt->watch = loop_on_readable(attempt->fd, on_readable, attempt);
    if (attempt->address)
        wait_longer(attempt->dial);
}

/* However many addresses there are, all have begun when half of the time is left. */
static double next_delay(const struct dial *dial)
{
    const double share = dial->timeout / 4 /
                         (double)(dial->begun < LIKELY_ADDRESSES ? LIKELY_ADDRESSES : dial->count);
    return share < NEXT_ADDRESS_DELAY ? share : NEXT_ADDRESS_DELAY;
}

static void begin_next(void *context)
{
    struct dial *dial = context;
    if (dial->failed == dial->count) {
        fail(dial);
        return;
    }
    if (dial->begun == dial->count)
        return;
    struct attempt *attempt = &dial->attempts[dial->begun++];
    attempt->dial = dial;
    if (attempt->address)
        attempt->fd = address_connect(attempt->address, dial->bootstrap->tcp_port);
    if (attempt->fd < 0) {
        give_up(attempt, strerror(errno));
        return;
    }
    attempt->watch = loop_on_writable(attempt->fd, on_connected, attempt);
    loop_start(attempt->watch);
    loop_start_after(dial->next, next_delay(dial));
}

static struct dial *create(const struct bootstrap *bootstrap, size_t count, double timeout,
                           dial_finished *finished, void *context)
{
    struct dial *dial = memory_new(1, sizeof *dial);
    *dial = (struct dial){.bootstrap = bootstrap,
                          .attempts = memory_new(count, sizeof(struct attempt)),
                          .count = count,
                          .next = loop_timer(begin_next, dial),
                          .deadline = loop_timer(on_deadline, dial),
                          .timeout = timeout,
                          .finished = finished,
                          .context = context};
    handshake_create_keys(&dial->keys);
    loop_trigger(dial->next);
    loop_start_after(dial->deadline, timeout);
    return dial;
}

struct dial *dial_by_tcp(const struct bootstrap *bootstrap, double timeout, dial_finished *finished,
                         void *context)
{
    struct dial *dial = create(bootstrap, bootstrap->addresses.count, timeout, finished, context);
    for (size_t i = 0; i < dial->count; i++)
        dial->attempts[i].address = bootstrap->addresses.items[i];
    return dial;
}

struct dial *dial_on_stream(const struct bootstrap *bootstrap, int fd, double timeout,
                            dial_finished *finished, void *context)
{
    struct dial *dial = create(bootstrap, 1, timeout, finished, context);
    dial->attempts[0] = (struct attempt){.fd = fd};
    return dial;
}
