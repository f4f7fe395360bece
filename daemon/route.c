/* Finds the daemon's way to the launcher. */
#include "daemon/route.h"

#include "bridge/bridge.h"
#include "common/file.h"
#include "common/loop.h"
#include "common/text.h"
#include "daemon/keeper.h"
#include "transport/call.h"

#include <stdlib.h>

/* Of the patience with RDMA: enough for TCP to repeat a lost SYN twice. */
#define TCP_PATIENCE_FACTOR 1.4
/* Of the start timeout, for the last transport. Giving up before the launcher does lets it hear
 * the reason. */
#define LAST_PATIENCE_FACTOR 0.6

static struct {
    const struct orders *orders;
    struct route route;
    route_found *found;
    void *context;
    int probe_fd;
    struct watch *probe_ended;
    struct watch *probe_deadline;
} search;

static void try_from(enum transport transport);

static bool is_last_transport(void)
{
    return search.orders->transports >> (search.route.transport + 1) == 0;
}

static double patience(void)
{
    if (is_last_transport())
        return search.orders->start_timeout_ms / 1000.0 * LAST_PATIENCE_FACTOR;
    const double factor = search.route.transport == TRANSPORT_TCP ? TCP_PATIENCE_FACTOR : 1;
    return bridge_patience(search.orders) * factor;
}

static void fall_back(struct finding *reason)
{
    finding_append(&search.route.fallbacks, reason);
    try_from(search.route.transport + 1);
}

static void on_bridge_explained(void *unused, struct finding *reason)
{
    (void)unused;
    if (bridge_blames_libraries(reason))
        search.route.broken_verbs = finding_copy(reason);
    fall_back(reason ? reason
                     : finding_create("rdma", "cannot-call-back", "",
                                      "the launch host closed the RDMA connection"));
}

static void on_called(void *unused, const struct call_result *result)
{
    (void)unused;
    if (result->fd >= 0) {
        search.route.in = search.route.out = result->fd;
        search.route.keys = result->keys;
        search.found(search.context, &search.route);
    } else if (search.route.transport == TRANSPORT_RDMA) {
        bridge_explain(result->reason, on_bridge_explained, NULL);
    } else {
        fall_back(finding_create("tcp", "cannot-call-back", "", "cannot reach the launch host: %s",
                                 result->reason));
    }
}

static void call_by_rdma(void)
{
    struct list arguments = {0};
    list_add(&arguments, "connect");
    list_format(&arguments, "%u", search.orders->rdma_port);
    list_extend(&arguments, search.orders->addresses.items);
    const int fd = bridge_start(search.orders, arguments.items);
    list_clear(&arguments);
    call_on_stream(search.orders, fd, patience(), on_called, NULL);
}

/* ssh has proved both ends and encrypts, and a socket pair needs neither. If the launcher has gone,
 * the link will find out. */
static void use_stdio(void)
{
    const struct hello hello = handshake_hello(&(struct key_pair){0}, search.orders->node);
    file_write_all(STDIO_LINK_OUT_FD, &hello, sizeof hello);
    search.route.in = STDIO_LINK_IN_FD;
    search.route.out = STDIO_LINK_OUT_FD;
    search.found(search.context, &search.route);
}

static void try_from(enum transport transport)
{
    while (transport < TRANSPORT_COUNT && !(search.orders->transports & 1U << transport))
        transport++;
    search.route.transport = transport;
    switch (transport) {
    case TRANSPORT_RDMA:
        call_by_rdma();
        break;
    case TRANSPORT_TCP:
        call_by_tcp(search.orders, patience(), on_called, NULL);
        break;
    case TRANSPORT_STDIO:
        use_stdio();
        break;
    case TRANSPORT_COUNT:
        search.route.failure = search.route.fallbacks;
        search.found(search.context, &search.route);
        break;
    }
}

/* The link has lost nothing, so only what would crash or hang the ranks is worth a word. */
static void on_probe_explained(void *unused, struct finding *reason)
{
    (void)unused;
    if (bridge_blames_libraries(reason) || (reason && text_equal(reason->kind, BRIDGE_GIVEN_UP)))
        search.route.broken_verbs = reason;
    else
        finding_destroy(reason);
    try_from(TRANSPORT_TCP);
}

static void end_probe(void *unused)
{
    (void)unused;
    loop_destroy(&search.probe_ended);
    loop_destroy(&search.probe_deadline);
    file_close(&search.probe_fd);
    char *symptom = text_format("no answer in %g s", bridge_patience(search.orders));
    bridge_explain(symptom, on_probe_explained, NULL);
    free(symptom);
}

static void probe_verbs(void)
{
    search.probe_fd = bridge_start(search.orders, (char *[]){"probe", NULL});
    search.probe_ended = loop_on_readable(search.probe_fd, end_probe, NULL);
    search.probe_deadline = loop_timer(end_probe, NULL);
    loop_start_after(search.probe_deadline, bridge_patience(search.orders));
}

void route_find(const struct orders *orders, route_found *found, void *context)
{
    search.orders = orders;
    search.found = found;
    search.context = context;
    struct finding *absence = bridge_absence();
    if (absence && orders->transports == 1U << TRANSPORT_RDMA)
        fall_back(finding_copy(absence));
    else if (!absence && (orders->transports & 1U << TRANSPORT_RDMA))
        try_from(TRANSPORT_RDMA);
    else if (!absence && (orders->flags & ORDER_PROBE_VERBS))
        probe_verbs(); /* the link has no use for verbs, but the ranks may */
    else
        try_from(TRANSPORT_TCP);
    finding_destroy(absence);
}
