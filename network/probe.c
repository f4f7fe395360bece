/* The handshake shows that small packets pass. The ping then fills exactly one TCP segment: more
 * than that could travel in one piece through virtual devices, and hide a wrong MTU. */
#include "network/probe.h"

#include "common/clock.h"
#include "common/loop.h"
#include "common/memory.h"
#include "network/peer_dial.h"
#include "network/rdma_relay.h"
#include "protocol/timeouts.h"
#include "transport/link.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    /* A call begins when one of so many ends. If they hang, the rest begin within PROBE_SPREAD. */
    CALLS_AT_ONCE = 2,
    /* Each of these is a process, and locks memory. */
    MOST_RDMA_CALLS = 8,
    RDMA_PING_SIZE = 16 * 1024,
    /* Once may be chance. */
    FEWEST_RETRANSMISSIONS = 2,
};

struct probe {
    struct batch *batch;
    struct peer_connection connection;
    struct link *link;
    struct watch *timer;
    bool is_rdma;
    bool is_over;
};

struct batch {
    struct peer_probe request;
    struct probe *probes;
    uint32_t begun;
    uint32_t ended;
    uint32_t rdma_calls; /* under way */
    double began_at;
    struct watch *next;
    struct watch *deadline; /* NULL once it has answered */
    probe_finished *finished;
    void *context;
};

static double silence_of(const struct batch *batch)
{
    return batch->request.silence_ms / 1000.0;
}

static double time_left(const struct batch *batch)
{
    return batch->began_at + batch->request.total_ms / 1000.0 - clock_now();
}

/* A probe that is not over has proved nothing. */
static void answer(void *context)
{
    struct batch *batch = context;
    struct buffer results = {0};
    for (const struct probe *probe = batch->probes; probe < batch->probes + batch->request.count;
         probe++)
        peer_result_pack(&results,
                         probe->is_over ? &probe->connection.result : &(struct peer_result){0});
    loop_destroy(&batch->deadline);
    batch->finished(batch->context, results);
}

static void end(struct probe *probe)
{
    probe->is_over = true;
    loop_destroy(&probe->timer);
    link_destroy(probe->link);
    if (probe->connection.relay)
        rdma_relay_end(probe->connection.relay, NULL, NULL);
    probe->batch->rdma_calls -= probe->is_rdma;
    probe->batch->ended++;
    loop_trigger(probe->batch->next);
}

/* All zeros for a socket that is not TCP. */
static struct tcp_info read_tcp_info(int fd)
{
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info;
}

/* A busy peer's kernel still acknowledges the ping. If our own device drops it, the kernel counts
 * the further tries as probes. */
static void on_ping_timer(void *context)
{
    struct probe *probe = context;
    struct peer_result *result = &probe->connection.result;
    const struct tcp_info info = read_tcp_info(probe->connection.fd);
    if (result->outcome == PEER_UNTESTED &&
        MAX(info.tcpi_retransmits, info.tcpi_probes) >= FEWEST_RETRANSMISSIONS) {
        result->outcome = PEER_LARGE_LOST;
        result->packet_size = info.tcpi_pmtu;
    }
    if (result->outcome != PEER_UNTESTED || probe->connection.fd < 0 || time_left(probe->batch) < 0)
        end(probe);
    else
        loop_start_after(probe->timer, silence_of(probe->batch));
}

static void on_pong(void *context, struct unpack *pong)
{
    (void)pong;
    struct probe *probe = context;
    probe->connection.result.outcome = PEER_WORKS;
    loop_trigger(probe->timer);
}

static void on_lost(void *context, const char *reason)
{
    (void)reason;
    struct probe *probe = context;
    probe->connection.fd = -1;
    loop_trigger(probe->timer);
}

static void refuse(void *unused, struct message *message)
{
    (void)unused;
    message->body.failed = true;
}

static void on_dialled(void *context, const struct peer_connection *connection)
{
    static const struct link_handlers handlers = {.received = refuse, .lost = on_lost};
    struct probe *probe = context;
    probe->connection = *connection;
    if (connection->fd < 0) {
        end(probe);
        return;
    }
    probe->connection.result.outcome = PEER_UNTESTED;
    probe->link = link_create(connection->fd, connection->fd, &connection->keys, &handlers, probe);
    const uint32_t segment = read_tcp_info(connection->fd).tcpi_snd_mss;
    link_ask(probe->link, MESSAGE_PEER_PING,
             peer_ping_pack(segment > LINK_OVERHEAD ? segment - LINK_OVERHEAD : RDMA_PING_SIZE),
             on_pong, probe);
    probe->timer = loop_timer(on_ping_timer, probe);
    loop_start_after(probe->timer, silence_of(probe->batch));
}

static bool may_begin_next(const struct batch *batch)
{
    if (batch->begun == batch->request.count)
        return false;
    if (batch->request.calls[batch->begun].transport == TRANSPORT_RDMA)
        return batch->rdma_calls < MOST_RDMA_CALLS;
    const double due = (clock_now() - batch->began_at) / PROBE_SPREAD * batch->request.count;
    return batch->begun - batch->ended < CALLS_AT_ONCE || batch->begun < due;
}

static void advance(void *context)
{
    struct batch *batch = context;
    while (may_begin_next(batch)) {
        const struct peer_call *call = &batch->request.calls[batch->begun];
        struct probe *probe = &batch->probes[batch->begun++];
        *probe = (struct probe){.batch = batch, .is_rdma = call->transport == TRANSPORT_RDMA};
        batch->rdma_calls += probe->is_rdma;
        peer_dial(call, silence_of(batch), time_left(batch), on_dialled, probe);
    }
    if (batch->begun < batch->request.count && time_left(batch) > 0)
        loop_start_after(batch->next, PROBE_SPREAD / 8);
    if (batch->ended < batch->request.count)
        return;
    if (batch->deadline)
        answer(batch);
    loop_destroy(&batch->next);
    peer_probe_clear(&batch->request);
    free(batch->probes);
    free(batch);
}

void probe_start(struct peer_probe request, probe_finished *finished, void *context)
{
    struct batch *batch = memory_new(1, sizeof *batch);
    *batch = (struct batch){.request = request,
                            .probes = memory_new(request.count, sizeof *batch->probes),
                            .began_at = clock_now(),
                            .next = loop_timer(advance, batch),
                            .deadline = loop_timer(answer, batch),
                            .finished = finished,
                            .context = context};
    loop_start_after(batch->deadline, request.total_ms / 1000.0);
    loop_trigger(batch->next);
}

struct caller {
    struct link *link;
    struct watch *deadline;
};

static void hang_up(void *context)
{
    struct caller *caller = context;
    link_destroy(caller->link);
    loop_destroy(&caller->deadline);
    free(caller);
}

static void on_ping(void *context, struct message *message)
{
    const struct caller *caller = context;
    if (message->type == MESSAGE_PEER_PING)
        link_answer(caller->link, message->question, NO_BODY);
    else
        message->body.failed = true;
}

static void on_caller_gone(void *context, const char *reason)
{
    (void)reason;
    const struct caller *caller = context;
    loop_trigger(caller->deadline);
}

void probe_serve(int fd, const struct link_keys *keys)
{
    static const struct link_handlers handlers = {.received = on_ping, .lost = on_caller_gone};
    struct caller *caller = memory_new(1, sizeof *caller);
    caller->link = link_create(fd, fd, keys, &handlers, caller);
    caller->deadline = loop_timer(hang_up, caller);
    loop_start_after(caller->deadline, HANDSHAKE_TIMEOUT);
}
