/* The launcher keeps each parcel until every node that depends on another has it. One that is cut
 * off gets the rest directly, and from then on everything. */
#include "launcher/relay/relay.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "common/memory.h"
#include "launcher/relay/relay_tree.h"
#include "launcher/state/node_send.h"
#include "protocol/relay.h"

enum {
    CHUNK_SIZE = 128 * 1024,
    /* Below these, the further messages and the building of the tree cost more than they save. */
    SMALLEST_BODY = 32 * 1024,
    SMALLEST_SAVING = 4 * 1024 * 1024,
};

struct parcel {
    TAILQ_ENTRY(parcel) others;
    enum message_type type;
    struct relay_target *targets;
    size_t target_count;
    struct buffer body; /* until it is cut into chunks */
    uint64_t start;
    uint64_t end;
    struct link_shared **chunks;
    size_t chunk_count;
};

struct relay {
    struct job *job;
    enum relay_role *roles; /* NULL until the first parcel */
    uint64_t *received;     /* for each node */
    bool is_built;
    uint64_t length;
    TAILQ_HEAD(, parcel) parcels;
};

struct relay *relay_create(struct job *job)
{
    struct relay *relay = memory_new(1, sizeof *relay);
    relay->job = job;
    TAILQ_INIT(&relay->parcels);
    return relay;
}

bool relay_is_worthwhile(const struct job *job, uint64_t length, size_t target_count)
{
    const uint32_t fanout = job->options.fanout;
    /* Every member gets every parcel, so one for a few of them would cost more than it saves. */
    return fanout > 0 && job->options.transport != LINK_SSH && length >= SMALLEST_BODY &&
           target_count > fanout + 1 && 2 * target_count >= job->nodes_in[NODE_READY] &&
           length * (target_count - fanout) >= SMALLEST_SAVING;
}

/* How much of the stream every living node with this role has. */
static uint64_t least_received(const struct relay *relay, enum relay_role role)
{
    uint64_t least = relay->length;
    for (uint32_t i = 0; relay->is_built && i < relay->job->node_count; i++)
        if (relay->job->nodes[i].state == NODE_READY && relay->roles[i] == role)
            least = MIN(least, relay->received[i]);
    return least;
}

static void forget_delivered(struct relay *relay)
{
    const uint64_t delivered = least_received(relay, RELAY_CHILD);
    for (struct parcel *parcel = TAILQ_FIRST(&relay->parcels), *next = NULL;
         parcel && parcel->end <= delivered; parcel = next) {
        next = TAILQ_NEXT(parcel, others);
        TAILQ_REMOVE(&relay->parcels, parcel, others);
        for (size_t i = 0; i < parcel->chunk_count; i++)
            link_unshare(parcel->chunks[i]);
        free(parcel->chunks);
        free(parcel->targets);
        free(parcel);
    }
}

static void send_chunks(const struct parcel *parcel, const struct node *node, uint64_t from)
{
    for (size_t i = (MAX(from, parcel->start) - parcel->start) / CHUNK_SIZE;
         i < parcel->chunk_count; i++)
        node_send_shared(node, MESSAGE_CHUNK, parcel->chunks[i]);
}

static void cut_into_chunks(struct relay *relay, struct parcel *parcel)
{
    const struct buffer *body = &parcel->body;
    parcel->start = relay->length;
    parcel->end = relay->length += body->length;
    parcel->chunks = memory_new(howmany(body->length, CHUNK_SIZE), sizeof(struct link_shared *));
    for (size_t at = 0; at < body->length; at += CHUNK_SIZE) {
        const struct relay_chunk chunk = {
            parcel->start + at,
            {.at = body->bytes + at, .left = MIN(body->length - at, CHUNK_SIZE)}};
        parcel->chunks[parcel->chunk_count++] = link_share(relay_chunk_pack(&chunk));
    }
}

static void send_to_outsider(const struct node *node, const struct parcel *parcel,
                             const struct relay_target *target)
{
    struct buffer copy = {0};
    buffer_add(&copy, parcel->body.bytes, parcel->body.length);
    if (target->answered)
        node_ask(node, parcel->type, copy, target->answered, target->context);
    else
        node_broadcast_answer(node->job, &(struct requester){node->id, target->answers}, 1, copy);
}

/* `target` is NULL for a node that only passes it on. */
static void announce(const struct node *node, const struct parcel *parcel,
                     const struct relay_target *target)
{
    const struct buffer notice = relay_parcel_pack(&(struct relay_parcel){
        (uint32_t)parcel->body.length, target ? parcel->type : MESSAGE_HEARTBEAT,
        target ? target->answers : 0});
    if (target && target->answered)
        node_ask(node, MESSAGE_PARCEL, notice, target->answered, target->context);
    else
        node_send(node, MESSAGE_PARCEL, notice);
}

static void dispatch(struct relay *relay, struct parcel *parcel)
{
    const struct job *job = relay->job;
    const struct relay_target **target_of =
        memory_new(job->node_count, sizeof(struct relay_target *));
    for (size_t i = 0; i < parcel->target_count; i++)
        target_of[parcel->targets[i].node] = &parcel->targets[i];
    cut_into_chunks(relay, parcel);
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        const enum relay_role role = relay->roles[node->id];
        if (node->state != NODE_READY)
            continue;
        if (role != RELAY_OUTSIDER)
            announce(node, parcel, target_of[node->id]);
        else if (target_of[node->id])
            send_to_outsider(node, parcel, target_of[node->id]);
        if (role == RELAY_DIRECT)
            send_chunks(parcel, node, 0);
    }
    buffer_clear(&parcel->body);
    free(target_of);
}

static void on_built(void *context)
{
    struct relay *relay = context;
    relay->is_built = true;
    struct parcel *parcel = NULL;
    TAILQ_FOREACH (parcel, &relay->parcels, others)
        dispatch(relay, parcel);
    forget_delivered(relay);
}

void relay_send(struct relay *relay, enum message_type type, struct buffer body,
                struct relay_target *targets, size_t count)
{
    struct parcel *parcel = memory_new(1, sizeof *parcel);
    *parcel =
        (struct parcel){.type = type, .targets = targets, .target_count = count, .body = body};
    TAILQ_INSERT_TAIL(&relay->parcels, parcel, others);
    if (relay->is_built) {
        dispatch(relay, parcel);
        forget_delivered(relay);
    } else if (!relay->roles) {
        relay->roles = memory_new(relay->job->node_count, sizeof *relay->roles);
        relay->received = memory_new(relay->job->node_count, sizeof *relay->received);
        relay_tree_build(relay->job, relay->roles, on_built, relay);
    }
}

uint64_t relay_lag(const struct relay *relay)
{
    const uint64_t direct = least_received(relay, RELAY_DIRECT);
    const uint64_t relayed = least_received(relay, RELAY_CHILD);
    return relay->length - MIN(direct, relayed);
}

static void take_over_child(struct relay *relay, const struct node *node)
{
    const struct parcel *parcel = NULL;
    TAILQ_FOREACH (parcel, &relay->parcels, others)
        if (parcel->end > relay->received[node->id])
            send_chunks(parcel, node, relay->received[node->id]);
    relay->roles[node->id] = RELAY_DIRECT;
    trace_event(relay->job->parts.trace, node->id,
                "its relay has stalled, so the launcher sends to it");
}

void relay_note_progress(struct relay *relay, const struct node *node, struct message *message)
{
    const struct relay_progress progress = relay_progress_unpack(&message->body);
    message->body.failed |= !relay->is_built || progress.received > relay->length ||
                            progress.received < relay->received[node->id];
    if (message->body.failed)
        return;
    relay->received[node->id] = progress.received;
    if (relay->roles[node->id] == RELAY_CHILD && progress.is_cut_off)
        take_over_child(relay, node);
    forget_delivered(relay);
    job_advance(relay->job);
}
