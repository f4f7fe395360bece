/* Finds the daemon's way to the launcher. */
#include "daemon/route.h"

#include "common/text.h"
#include "daemon/bridge.h"
#include "daemon/keeper.h"
#include "transport/call.h"

#include <stddef.h>

/* How long a transport may take while there is another to fall back on. */
#define RDMA_PATIENCE 2.5
#define TCP_PATIENCE 3.5

static struct {
    const struct orders *orders;
    struct route route;
    route_found *found;
    void *context;
} search;

static void try_from(enum transport transport);

static double patience(double with_fallback)
{
    const bool is_last = search.orders->transports >> (search.route.transport + 1) == 0;
    /* Giving up before the launcher does lets it hear the reason. */
    return is_last ? search.orders->start_timeout_ms / 1000.0 * 0.6 : with_fallback;
}

static void fall_back(struct finding *reason)
{
    finding_append(&search.route.fallbacks, reason);
    try_from(search.route.transport + 1);
}

static void on_bridge_failed(void *unused, struct finding *reason, bool verbs_are_broken)
{
    (void)unused;
    if (verbs_are_broken)
        search.route.broken_verbs = finding_copy(reason);
    if (search.orders->transports & 1U << TRANSPORT_RDMA)
        fall_back(reason);
    else
        finding_destroy(reason), try_from(TRANSPORT_TCP);
}

static void on_called(void *unused, const struct call_result *result)
{
    (void)unused;
    if (result->in >= 0) {
        search.route.in = result->in;
        search.route.out = result->out;
        search.route.keys = result->keys;
        search.found(search.context, &search.route);
    } else if (search.route.transport == TRANSPORT_RDMA) {
        bridge_explain(result->reason, on_bridge_failed, NULL);
    } else {
        fall_back(finding_create(search.route.transport == TRANSPORT_TCP ? "tcp" : "ssh",
                                 "cannot-call-back", "", "cannot reach the launch host: %s",
                                 result->reason));
    }
}

static void try_rdma(void)
{
    if (!bridge_has_device()) {
        if (search.orders->transports == 1U << TRANSPORT_RDMA)
            fall_back(finding_create("rdma", "no-rdma-device", "", "there is no RDMA device"));
        else
            try_from(TRANSPORT_TCP);
        return;
    }
    const int fd = bridge_connect(search.orders);
    call_on_stream(search.orders, fd, fd, patience(RDMA_PATIENCE), on_called, NULL);
}

static void try_from(enum transport transport)
{
    while (transport < TRANSPORT_COUNT && !(search.orders->transports & 1U << transport))
        transport++;
    search.route.transport = transport;
    switch (transport) {
    case TRANSPORT_RDMA:
        try_rdma();
        break;
    case TRANSPORT_TCP:
        call_by_tcp(search.orders, patience(TCP_PATIENCE), on_called, NULL);
        break;
    case TRANSPORT_STDIO:
        call_on_stream(search.orders, STDIO_LINK_IN_FD, STDIO_LINK_OUT_FD, patience(0), on_called,
                       NULL);
        break;
    case TRANSPORT_COUNT:
        search.route.failure = search.route.fallbacks;
        search.found(search.context, &search.route);
        break;
    }
}

static void on_probed(void *unused, struct finding *reason, bool verbs_are_broken)
{
    (void)unused;
    if (verbs_are_broken)
        search.route.broken_verbs = reason;
    else
        finding_destroy(reason);
    try_from(TRANSPORT_TCP);
}

void route_find(const struct orders *orders, route_found *found, void *context)
{
    search.orders = orders;
    search.found = found;
    search.context = context;
    /* The link may have no use for verbs while the ranks still do. */
    if (!(orders->transports & 1U << TRANSPORT_RDMA) && (orders->flags & ORDER_PROBE_VERBS) &&
        bridge_has_device())
        bridge_probe(RDMA_PATIENCE, on_probed, NULL);
    else
        try_from(TRANSPORT_RDMA);
}
