/* A round of probes has three steps. In each, nodes are asked at once, and it ends when all have
 * answered or its time is up:
 *
 *   describe   every node tells its addresses and its ranks' symptoms
 *   listen     the nodes that are to be called open a port
 *   probe      every node gets its tickets, makes its calls and tells the results */
#include "launcher/network/probe_round.h"

#include "common/clock.h"
#include "common/memory.h"
#include "launcher/state/node_send.h"
#include "network/mpi_interface.h"
#include "network/peer_ticket.h"
#include "protocol/relay.h"
#include "protocol/timeouts.h"

#include <stdlib.h>
#include <sys/param.h>

enum step { STEP_IDLE, STEP_DESCRIBE, STEP_LISTEN, STEP_PROBE };

struct peer {
    struct peer_ports ports;
    uint32_t tickets_given; /* in all rounds of probes, since each ticket is good once */
    size_t first_path;      /* of those that it calls */
    uint32_t answers_owed;  /* in this round; a late one does not count */
};

struct probe_round {
    struct job *job;
    enum probe_round_purpose purpose;
    enum step step;
    uint32_t generation; /* counts the steps of all rounds of probes, to tell late answers */
    uint32_t unanswered;
    double began_at;
    struct watch *step_over;
    struct network_map map;
    struct peer *peers;
    loop_callback *finished;
    void *context;
};

struct question {
    struct probe_round *round;
    uint32_t node;
    uint32_t generation;
};

static void read_results(struct probe_round *round, uint32_t node, struct unpack *answer)
{
    const struct network_map *map = &round->map;
    for (size_t i = round->peers[node].first_path;
         i < map->path_count && map->paths[i].from == node; i++)
        if (map->paths[i].port)
            map->paths[i].result = peer_result_unpack(answer);
}

static void on_answer(void *context, struct unpack *answer)
{
    const struct question question = *(struct question *)context;
    struct probe_round *round = question.round;
    free(context);
    if (question.generation != round->generation)
        return;
    if (round->step == STEP_DESCRIBE) {
        struct node_network *network = memory_new(1, sizeof *network);
        peer_network_unpack(answer, network);
        round->map.nodes[question.node].network = network;
    } else if (round->step == STEP_LISTEN) {
        round->peers[question.node].ports = peer_ports_unpack(answer);
    } else {
        read_results(round, question.node, answer);
    }
    round->peers[question.node].answers_owed--;
    if (--round->unanswered == 0)
        loop_start_after(round->step_over, 0);
}

static void ask(struct probe_round *round, uint32_t node, enum message_type type,
                struct buffer body)
{
    if (round->job->nodes[node].state != NODE_READY) {
        buffer_clear(&body);
        return;
    }
    struct question *question = memory_new(1, sizeof *question);
    *question = (struct question){round, node, round->generation};
    round->unanswered++;
    round->peers[node].answers_owed++;
    node_ask(&round->job->nodes[node], type, body, on_answer, question);
}

static void begin_step(struct probe_round *round, enum step step)
{
    round->step = step;
    round->generation++;
    round->unanswered = 0;
}

static double time_for_step(const struct probe_round *round)
{
    if (round->purpose == PROBE_ROUND_CHECK)
        return MAX(round->job->options.start_timeout / 2, CHECK_STEP_TIMEOUT);
    return round->step == STEP_PROBE ? round->began_at + PROBE_ROUND_TIMEOUT - clock_now()
                                     : PROBE_ROUND_STEP_TIMEOUT;
}

static void await_answers(struct probe_round *round)
{
    loop_start_after(round->step_over, round->unanswered ? MAX(time_for_step(round), 0) : 0);
}

static bool may_use_rdma(const struct probe_round *round)
{
    const enum transport_choice choice = round->job->options.transport;
    return RDMA_IS_BUILT && round->purpose == PROBE_ROUND_CHECK &&
           (choice == LINK_AUTO || choice == LINK_RDMA);
}

static void ask_to_listen(struct probe_round *round)
{
    enum { BY_TCP = 1, BY_RDMA = 2 };
    const struct job *job = round->job;
    const struct network_map *map = &round->map;
    uint8_t *calls = memory_new(job->node_count, sizeof *calls);
    for (size_t i = 0; i < map->path_count; i++)
        calls[map->paths[i].to] |= map->paths[i].target ? BY_TCP : BY_RDMA;
    begin_step(round, STEP_LISTEN);
    for (uint32_t i = 0; i < job->node_count; i++) {
        const struct peer_listen request = {job->options.first_port, job->options.last_port,
                                            (calls[i] & BY_RDMA) && !job->nodes[i].broken_verbs};
        if (calls[i] && job->options.transport != LINK_SSH)
            ask(round, i, MESSAGE_PEER_LISTEN, peer_listen_pack(&request));
    }
    free(calls);
}

/* RDMA is offered all the addresses that TCP may call. */
static void list_addresses(const struct network_map *map, const struct path *path,
                           struct list *addresses)
{
    for (const struct path *other = map_first_path(map, path->from, path->to); other;
         other = map_next_path(map, other))
        if (other->target && (other == path || !path->target))
            list_add(addresses, other->target->address);
}

/* A path whose port stays 0 is not probed. */
static void add_call(struct probe_round *round, struct path *path, struct peer_probe *probe)
{
    struct peer *callee = &round->peers[path->to];
    if (callee->tickets_given == FIRST_RELAY_TICKET ||
        (!path->target && round->job->nodes[path->from].broken_verbs))
        return;
    path->port = path->target ? callee->ports.tcp : callee->ports.rdma;
    if (!path->port)
        return;
    probe->calls = memory_grow(probe->calls, probe->count, sizeof *probe->calls);
    struct peer_call *call = &probe->calls[probe->count++];
    *call = (struct peer_call){.transport = path->target ? TRANSPORT_TCP : TRANSPORT_RDMA,
                               .port = path->port,
                               .ticket_number = callee->tickets_given,
                               .ticket = peer_ticket(&callee->ports, callee->tickets_given)};
    callee->tickets_given++;
    list_addresses(&round->map, path, &call->addresses);
}

static void ask_to_probe(struct probe_round *round)
{
    const struct network_map *map = &round->map;
    begin_step(round, STEP_PROBE);
    const double silence =
        round->purpose == PROBE_ROUND_CHECK ? CHECK_SILENCE : PROBE_ROUND_SILENCE;
    const double total = MAX(time_for_step(round) - PROBE_ROUND_ANSWER_TIME, 0);
    for (size_t i = 0; i < map->path_count;) {
        const uint32_t node = map->paths[i].from;
        struct peer_probe probe = {.silence_ms = (uint32_t)(silence * 1000),
                                   .total_ms = (uint32_t)(total * 1000)};
        round->peers[node].first_path = i;
        for (; i < map->path_count && map->paths[i].from == node; i++)
            add_call(round, &map->paths[i], &probe);
        if (probe.count > 0)
            ask(round, node, MESSAGE_PEER_PROBE, peer_probe_pack(&probe));
        peer_probe_clear(&probe);
    }
}

static void trace_results(const struct probe_round *round)
{
    const struct network_map *map = &round->map;
    struct trace *trace = round->job->parts.trace;
    for (const struct path *path = map->paths; path < map->paths + map->path_count; path++)
        if (path->result.outcome == PEER_UNTESTED)
            trace_event(trace, path->from, "its path to %s on %s is not tested: %s",
                        map->nodes[path->to].name, map_path_name(path),
                        !path->port            ? "nothing listens"
                        : *path->result.reason ? path->result.reason
                                               : "no result in time");
    trace_event(trace, TRACE_LAUNCHER, "the network is probed: %zu paths between nodes",
                map->path_count);
}

static void conclude(struct probe_round *round)
{
    struct network_map *map = &round->map;
    /* A daemon that has died refuses its callers too. */
    for (size_t i = 0; i < map->path_count; i++)
        if (round->job->nodes[map->paths[i].to].state != NODE_READY)
            map->paths[i].result = (struct peer_result){0};
    path_fault_classify(map);
    begin_step(round, STEP_IDLE);
    round->finished(round->context);
}

static void on_step_over(void *context)
{
    struct probe_round *round = context;
    switch (round->step) {
    case STEP_DESCRIBE:
        map_index(&round->map);
        if (round->purpose != PROBE_ROUND_SUSPICION || path_fault_find_suspect(&round->map).symptom)
            map_plan(&round->map, may_use_rdma(round));
        ask_to_listen(round);
        await_answers(round);
        break;
    case STEP_LISTEN:
        ask_to_probe(round);
        await_answers(round);
        break;
    case STEP_PROBE:
        trace_results(round);
        conclude(round);
        break;
    case STEP_IDLE:
        break;
    }
}

struct probe_round *probe_round_create(struct job *job, loop_callback *finished, void *context)
{
    struct probe_round *round = memory_new(1, sizeof *round);
    *round = (struct probe_round){.job = job,
                                  .step_over = loop_timer(on_step_over, round),
                                  .peers = memory_new(job->node_count, sizeof *round->peers),
                                  .finished = finished,
                                  .context = context};
    return round;
}

void probe_round_start(struct probe_round *round, enum probe_round_purpose purpose)
{
    const struct job *job = round->job;
    map_clear(&round->map);
    round->map.nodes = memory_new(job->node_count, sizeof *round->map.nodes);
    round->map.node_count = job->node_count;
    round->purpose = purpose;
    round->began_at = clock_now();
    begin_step(round, STEP_DESCRIBE);
    for (uint32_t i = 0; i < job->node_count; i++) {
        round->map.nodes[i].name = job->nodes[i].host->name;
        round->peers[i].answers_owed = 0;
        ask(round, i, MESSAGE_NETWORK, NO_BODY);
    }
    await_answers(round);
}

bool probe_round_is_busy(const struct probe_round *round)
{
    return round->step != STEP_IDLE;
}

bool probe_round_has_missed(const struct probe_round *round, uint32_t node)
{
    return round->job->nodes[node].state == NODE_READY && round->peers[node].answers_owed > 0;
}

struct advice probe_round_advice(const struct probe_round *round)
{
    const struct job *job = round->job;
    return (struct advice){.map = &round->map,
                           .mpi_interface = job->options.mpi_interface,
                           .overriding = mpi_interface_find_choice(&job->forwarding.variables)};
}
