/* Connects by TCP or through minirun-rdma, and leaves the handshake to transport/dial.c. */
#include "network/peer_dial.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/loop.h"
#include "common/memory.h"
#include "network/kernel_tables.h"
#include "network/rdma_relay.h"
#include "transport/address.h"
#include "transport/dial.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Timers are this inexact. */
#define CLOCK_SLACK 0.05

struct attempt {
    struct bootstrap credentials; /* the part of one that the handshake reads */
    char address[INET6_ADDRSTRLEN];
    struct peer_connection connection;
    struct watch *writable;
    struct watch *timer;
    double ends_at;
    peer_dialled *dialled;
    void *context;
};

enum peer_outcome peer_dial_classify(int code, bool is_local, bool is_unresolved)
{
    /* Routes of type unreachable, prohibit and blackhole give the last three. */
    if (is_local)
        return code == ENETUNREACH || code == EHOSTUNREACH || code == EACCES || code == EINVAL
                   ? PEER_NO_ROUTE
                   : PEER_UNTESTED;
    /* A firewall's "prohibited" and a failure of ARP are the same error. */
    if (is_unresolved)
        return PEER_DEAD_END;
    if (code == 0 || code == ETIMEDOUT)
        return PEER_DROPPED;
    return code == ENETUNREACH ? PEER_NO_ROUTE : PEER_REJECTED;
}

static void call_back(void *context)
{
    struct attempt *attempt = context;
    loop_destroy(&attempt->timer);
    attempt->dialled(attempt->context, &attempt->connection);
    free(attempt);
}

static void finish(struct attempt *attempt, enum peer_outcome outcome, const char *reason)
{
    struct peer_result *result = &attempt->connection.result;
    result->outcome = outcome;
    snprintf(result->reason, sizeof result->reason, "%s", reason);
    attempt->timer = loop_timer(call_back, attempt);
    loop_trigger(attempt->timer);
}

/* A peer that cannot be found on the fabric may only lack an IP address there. */
static void on_relay_ended(void *attempt, bool has_called, const char *last_words)
{
    finish(attempt, has_called ? PEER_RDMA_FAILED : PEER_UNTESTED,
           *last_words ? last_words : "no answer");
}

static void on_handshake_over(void *context, const struct dial_result *result)
{
    struct attempt *attempt = context;
    struct peer_connection *connection = &attempt->connection;
    connection->fd = result->fd;
    connection->keys = result->keys;
    if (result->fd >= 0) {
        finish(attempt, PEER_WORKS, "");
    } else if (connection->relay) {
        rdma_relay_end(connection->relay, on_relay_ended, attempt);
        connection->relay = NULL;
    } else {
        /* The peer's kernel has answered, so silence only shows that its daemon is busy. */
        const bool was_silent = clock_now() >= attempt->ends_at - CLOCK_SLACK;
        finish(attempt, was_silent ? PEER_UNTESTED : PEER_STRANGER, result->reason);
    }
}

static void shake_hands(struct attempt *attempt, double timeout)
{
    dial_on_stream(&attempt->credentials, attempt->connection.fd, MAX(timeout, 0),
                   on_handshake_over, attempt);
}

/* Also when the time is up. The socket's own state decides, so it does no harm if we are late. */
static void on_connect_over(void *context)
{
    struct attempt *attempt = context;
    int *fd = &attempt->connection.fd;
    loop_destroy(&attempt->writable);
    loop_destroy(&attempt->timer);
    union address peer;
    if (getpeername(*fd, &peer.any, &(socklen_t){sizeof peer}) == 0) {
        shake_hands(attempt, attempt->ends_at - clock_now());
        return;
    }
    int code = 0;
    getsockopt(*fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    file_close(fd);
    finish(attempt, peer_dial_classify(code, false, kernel_tables_is_unresolved(attempt->address)),
           code ? strerror(code) : "");
}

static void connect_by_tcp(struct attempt *attempt, const struct peer_call *call, double silence)
{
    snprintf(attempt->address, sizeof attempt->address, "%s", call->addresses.items[0]);
    attempt->connection.fd = address_connect(attempt->address, call->port);
    if (attempt->connection.fd < 0) {
        const int code = errno;
        finish(attempt, peer_dial_classify(code, true, false), strerror(code));
        return;
    }
    attempt->writable = loop_on_writable(attempt->connection.fd, on_connect_over, attempt);
    attempt->timer = loop_timer(on_connect_over, attempt);
    loop_start(attempt->writable);
    loop_start_after(attempt->timer, silence);
}

static void connect_by_rdma(struct attempt *attempt, const struct peer_call *call, double timeout)
{
    struct list arguments = {0};
    list_add(&arguments, "connect");
    list_format(&arguments, "%u", call->port);
    list_format(&arguments, "%.0f", timeout * 1000);
    list_extend(&arguments, call->addresses.items);
    attempt->connection.relay = rdma_relay_start(arguments.items, &attempt->connection.fd);
    list_clear(&arguments);
    if (attempt->connection.relay)
        shake_hands(attempt, timeout);
    else
        finish(attempt, PEER_UNTESTED, "");
}

void peer_dial(const struct peer_call *call, double silence, double total, peer_dialled *dialled,
               void *context)
{
    struct attempt *attempt = memory_new(1, sizeof *attempt);
    *attempt =
        (struct attempt){.credentials = {.node = call->ticket_number, .ticket = call->ticket},
                         .connection.fd = -1,
                         .ends_at = clock_now() + total,
                         .dialled = dialled,
                         .context = context};
    if (total < silence)
        finish(attempt, PEER_UNTESTED, "");
    else if (call->transport == TRANSPORT_TCP)
        connect_by_tcp(attempt, call, silence);
    else
        connect_by_rdma(attempt, call, MAX(silence, total / 2));
}
