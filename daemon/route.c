/* Connects the daemon to the launcher, by the best transport that works. */
#include "daemon/route.h"

#include "common/file.h"
#include "keeper/daemon_fds.h"
#include "protocol/timeouts.h"
#include "rdma/rdma_client.h"
#include "rdma/rdma_dial.h"
#include "transport/dial.h"
#include "transport/tcp_state.h"

#include <stdio.h>
#include <string.h>

static struct {
    const struct bootstrap *bootstrap;
    struct route route;
    route_found *found;
    void *context;
} search;

static bool is_allowed(enum transport transport)
{
    return search.bootstrap->transports & 1U << transport;
}

static double timeout_for(enum transport transport)
{
    const bool is_last = search.bootstrap->transports >> (transport + 1) == 0;
    if (is_last)
        return search.bootstrap->start_timeout_ms / 1000.0 * LAST_TRANSPORT_SHARE;
    const double factor = transport == TRANSPORT_TCP ? TCP_TIMEOUT_FACTOR : 1;
    return rdma_client_timeout(search.bootstrap) * factor;
}

static void trace(const char *what, const char *detail)
{
    if (search.bootstrap->flags & BOOTSTRAP_TRACE)
        fprintf(stderr, DAEMON_TRACE_MARK "%s%.*s\n", what, (int)strcspn(detail, "\n"), detail);
}

static void use_connection(enum transport transport, int fd, const struct link_keys *keys)
{
    search.route.transport = transport;
    search.route.in = search.route.out = fd;
    search.route.keys = *keys;
    search.found(search.context, &search.route);
}

/* It needs no keys: ssh authenticates and encrypts, and a socket pair is private. If the launcher
 * has gone, the link will notice. */
static void try_stdio(void)
{
    if (is_allowed(TRANSPORT_STDIO)) {
        trace("its daemon tries the keeper's stdio", "");
        const struct hello hello = handshake_hello(&(struct key_pair){0}, search.bootstrap->node);
        file_write_all(STDIO_LINK_OUT_FD, &hello, sizeof hello);
        search.route.transport = TRANSPORT_STDIO;
        search.route.in = STDIO_LINK_IN_FD;
        search.route.out = STDIO_LINK_OUT_FD;
    } else {
        search.route.failure = search.route.fallbacks;
    }
    search.found(search.context, &search.route);
}

static void on_tcp_dialled(void *unused, const struct dial_result *result)
{
    (void)unused;
    if (result->fd >= 0) {
        if (search.bootstrap->node_timeout_ms > 0)
            tcp_state_probe_within(result->fd, search.bootstrap->node_timeout_ms / 1000.0);
        use_connection(TRANSPORT_TCP, result->fd, &result->keys);
        return;
    }
    trace("tcp has failed: ", result->reason);
    finding_append(&search.route.fallbacks,
                   finding_create(STAGE_TCP, FINDING_CANNOT_CALL_BACK, "",
                                  "cannot reach the launch host: %s", result->reason));
    try_stdio();
}

static void on_rdma_dialled(void *unused, const struct rdma_dial_result *result)
{
    (void)unused;
    search.route.fallbacks = result->failure;
    search.route.broken_verbs = result->broken_verbs;
    if (result->failure)
        trace("rdma has failed: ", result->failure->message);
    if (result->fd >= 0) {
        use_connection(TRANSPORT_RDMA, result->fd, &result->keys);
    } else if (is_allowed(TRANSPORT_TCP)) {
        trace("its daemon tries tcp", "");
        dial_by_tcp(search.bootstrap, timeout_for(TRANSPORT_TCP), on_tcp_dialled, NULL);
    } else {
        try_stdio();
    }
}

void route_find(const struct bootstrap *bootstrap, route_found *found, void *context)
{
    search.bootstrap = bootstrap;
    search.found = found;
    search.context = context;
    if (is_allowed(TRANSPORT_RDMA))
        trace("its daemon tries rdma", "");
    rdma_dial(bootstrap, timeout_for(TRANSPORT_RDMA), on_rdma_dialled, NULL);
}

bool route_host_is_silent(double seconds)
{
    if (search.route.transport == TRANSPORT_TCP)
        return tcp_state_host_is_silent(search.route.in, seconds);
    return search.route.transport == TRANSPORT_STDIO &&
           (search.bootstrap->flags & BOOTSTRAP_LOGGED_IN) && tcp_state_ssh_host_is_silent(seconds);
}
