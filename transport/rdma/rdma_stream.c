/* A byte stream over RDMA messages.
 *
 * A message that finds no receive posted is fatal on iWARP, so each side starts with WINDOW
 * credits and pays one for a message. The receiver gives them back once the socket has taken the
 * bytes: on a message of its own if there is one, else on a KIND_CREDIT message, which is free.
 * That needs half a window to give back, so at most two are ever under way, and two spare
 * receives hold them.
 *
 * On iWARP the side that connected must speak first, and its first message can lie unnoticed
 * until another follows. So it repeats an empty message until the other side answers with one. */
#include "transport/rdma/rdma_stream.h"

#include "common/buffer.h"
#include "common/memory.h"
#include "transport/rdma/rdma_queue.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#define FIRST_GREETING_PAUSE 0.05

enum { WINDOW = QUEUE_RECEIVES - 2 };

enum kind { KIND_DATA, KIND_CREDIT, KIND_END, KIND_COUNT };

struct header {
    uint8_t kind;
    uint8_t credits;    /* given back */
    uint16_t slot_size; /* the longest message that the sender can receive; big-endian */
};

struct rdma_stream {
    struct rdma_cm_id *id;
    struct rdma_queue *queue;
    int fd;
    rdma_stream_ended *ended;
    void *context;
    struct watch *readable;
    struct watch *writable;
    struct watch *greeting;

    size_t peer_slot_size; /* 0 until the peer has been heard */
    unsigned credits;
    unsigned owed;
    struct buffer backlog; /* received, and not yet taken by the socket */
    bool has_spoken;
    bool sent_end;
    bool over; /* nothing more will cross the connection */
    struct error failure;
};

bool rdma_stream_is_open(const struct rdma_stream *stream)
{
    return stream->peer_slot_size > 0;
}

static void receive(void *context, const char *message, size_t length)
{
    struct rdma_stream *stream = context;
    struct header header = {.kind = KIND_COUNT};
    if (length >= sizeof header)
        memcpy(&header, message, sizeof header);
    stream->credits += header.credits;
    stream->owed += header.kind != KIND_CREDIT;
    if (header.kind >= KIND_COUNT || ntohs(header.slot_size) < QUEUE_SMALLEST_SLOT ||
        stream->credits > WINDOW || stream->owed > WINDOW) {
        error_set(&stream->failure, "the peer does not speak minirun's RDMA protocol");
        stream->over = true;
    }
    if (stream->over)
        return;
    stream->peer_slot_size = ntohs(header.slot_size);
    buffer_add(&stream->backlog, message + sizeof header, length - sizeof header);
    stream->over = header.kind == KIND_END;
}

/* A call that iWARP refuses flushes the queue before the event with the reason arrives. */
static void collect(struct rdma_stream *stream)
{
    if (rdma_queue_poll(stream->queue, receive, stream, &stream->failure) < 0 && stream->has_spoken)
        stream->over = true;
}

/* If the reader has gone its bytes are dropped, but what it wrote is still to be read. */
static void deliver(struct rdma_stream *stream)
{
    struct buffer *backlog = &stream->backlog;
    if (backlog->length == 0)
        return;
    const ssize_t taken =
        send(stream->fd, backlog->bytes, backlog->length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (taken >= 0)
        buffer_drop(backlog, (size_t)taken);
    else if (errno != EAGAIN)
        buffer_clear(backlog);
}

/* Holding credits back while the socket is full is what passes a slow reader's pace on. */
static unsigned credits_due(const struct rdma_stream *stream)
{
    return stream->backlog.length == 0 ? stream->owed : 0;
}

static bool can_send(const struct rdma_stream *stream, enum kind kind)
{
    return !stream->over && rdma_queue_free_slot(stream->queue) &&
           (kind == KIND_CREDIT || (stream->credits > 0 && !stream->sent_end));
}

/* The message's `length` bytes are already in the free slot, behind the room for its header. */
static void transmit(struct rdma_stream *stream, enum kind kind, size_t length)
{
    const struct header header = {(uint8_t)kind, (uint8_t)credits_due(stream),
                                  htons((uint16_t)rdma_queue_slot_size(stream->queue))};
    memcpy(rdma_queue_free_slot(stream->queue), &header, sizeof header);
    stream->owed -= header.credits;
    stream->credits -= kind != KIND_CREDIT;
    stream->has_spoken = true;
    stream->sent_end |= kind == KIND_END;
    if (rdma_queue_send(stream->queue, sizeof header + length, &stream->failure) < 0) {
        collect(stream);
        stream->over = true;
    }
}

/* A completed send proves no delivery, so it is the receiver of KIND_END that disconnects. */
static void forward(struct rdma_stream *stream)
{
    const size_t room =
        MIN(rdma_queue_slot_size(stream->queue), stream->peer_slot_size) - sizeof(struct header);
    while (can_send(stream, KIND_DATA)) {
        char *place = rdma_queue_free_slot(stream->queue) + sizeof(struct header);
        const ssize_t got = recv(stream->fd, place, room, MSG_DONTWAIT);
        if (got < 0 && errno == EAGAIN)
            break;
        transmit(stream, got > 0 ? KIND_DATA : KIND_END, got > 0 ? (size_t)got : 0);
    }
    if (!stream->has_spoken && can_send(stream, KIND_DATA))
        transmit(stream, KIND_DATA, 0);
    if (credits_due(stream) >= WINDOW / 2 && can_send(stream, KIND_CREDIT))
        transmit(stream, KIND_CREDIT, 0);
}

static void watch_if(struct watch *watch, bool wanted)
{
    if (wanted)
        loop_start(watch);
    else
        loop_stop(watch);
}

static void finish(struct rdma_stream *stream)
{
    loop_stop(stream->greeting);
    struct error failure = stream->failure; /* the callback may destroy the original */
    if (!failure.text[0] && !rdma_stream_is_open(stream))
        error_set(&failure, "the RDMA connection was closed before the first answer");
    stream->ended(stream->context, failure.text[0] && !stream->sent_end ? failure.text : NULL);
}

/* Every event leads here, and whatever has become possible is done. */
static void advance(void *context)
{
    struct rdma_stream *stream = context;
    if (!stream->over)
        collect(stream);
    deliver(stream);
    if (rdma_stream_is_open(stream) && !stream->over)
        forward(stream);
    watch_if(stream->readable, rdma_stream_is_open(stream) && can_send(stream, KIND_DATA));
    watch_if(stream->writable, stream->backlog.length > 0);
    if (stream->over && stream->queue) {
        rdma_disconnect(stream->id);
        rdma_queue_destroy(stream->queue);
        stream->queue = NULL;
    }
    if (stream->over && stream->backlog.length == 0)
        finish(stream);
}

/* Each greeting costs a credit, so the pauses double. */
static void repeat_greeting(void *context)
{
    struct rdma_stream *stream = context;
    if (rdma_stream_is_open(stream) || !can_send(stream, KIND_DATA))
        return;
    loop_start_after(stream->greeting, FIRST_GREETING_PAUSE * (1U << (WINDOW - stream->credits)));
    transmit(stream, KIND_DATA, 0);
    advance(stream);
}

void rdma_stream_greet(struct rdma_stream *stream)
{
    loop_trigger(stream->greeting);
}

void rdma_stream_disconnected(struct rdma_stream *stream)
{
    if (stream->over)
        return;
    collect(stream);
    stream->over = true;
    advance(stream);
}

struct rdma_stream *rdma_stream_create(struct rdma_cm_id *id, int fd, uint32_t connections,
                                       rdma_stream_ended *ended, void *context, struct error *error)
{
    struct rdma_stream *stream = memory_new(1, sizeof *stream);
    *stream = (struct rdma_stream){
        .id = id, .fd = fd, .ended = ended, .context = context, .credits = WINDOW};
    stream->queue = rdma_queue_create(id, connections, advance, stream, error);
    if (!stream->queue) {
        free(stream);
        return NULL;
    }
    stream->readable = loop_on_readable(fd, advance, stream);
    loop_stop(stream->readable);
    stream->writable = loop_on_writable(fd, advance, stream);
    stream->greeting = loop_timer(repeat_greeting, stream);
    return stream;
}

void rdma_stream_destroy(struct rdma_stream *stream)
{
    if (!stream)
        return;
    loop_destroy(&stream->readable);
    loop_destroy(&stream->writable);
    loop_destroy(&stream->greeting);
    rdma_queue_destroy(stream->queue);
    buffer_clear(&stream->backlog);
    free(stream);
}
