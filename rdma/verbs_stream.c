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
#include "rdma/verbs_stream.h"

#include "common/buffer.h"
#include "common/memory.h"
#include "protocol/timeouts.h"
#include "rdma/verbs_queue.h"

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

struct verbs_stream {
    struct rdma_cm_id *id;
    struct verbs_queue *queue;
    int fd;
    verbs_stream_ended *ended;
    void *context;
    struct watch *readable;
    struct watch *writable;
    struct watch *greeting;
    struct watch *beat; /* to send one, or to miss one */
    bool sends_beats;
    double timeout; /* for the peer's silence */
    double quiet;   /* how long it has lasted */

    size_t peer_slot_size; /* 0 until the peer has been heard */
    unsigned credits;
    unsigned owed;
    struct buffer backlog; /* received, and not yet taken by the socket */
    bool has_sent;
    bool sent_end;
    bool over; /* nothing more will cross the connection */
    struct error failure;
};

bool verbs_stream_is_open(const struct verbs_stream *stream)
{
    return stream->peer_slot_size > 0;
}

/* Any message serves as a beat, so the launcher's heartbeats keep this timer from firing. */
static void postpone_beat(struct verbs_stream *stream)
{
    if (loop_is_started(stream->beat))
        loop_start_after(stream->beat, RDMA_BEAT_INTERVAL);
}

static void receive(void *context, const char *message, size_t length)
{
    struct verbs_stream *stream = context;
    struct header header = {.kind = KIND_COUNT};
    if (length >= sizeof header)
        memcpy(&header, message, sizeof header);
    stream->quiet = 0;
    if (!stream->sends_beats)
        postpone_beat(stream);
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

/* When iWARP refuses a connection, it flushes the queue before the event with the reason arrives.
 * So a poll error counts only after something was sent. */
static void collect(struct verbs_stream *stream)
{
    if (verbs_queue_poll(stream->queue, receive, stream, &stream->failure) < 0 && stream->has_sent)
        stream->over = true;
}

/* If the reader has gone its bytes are dropped, but what it wrote is still to be read. */
static void deliver(struct verbs_stream *stream)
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

/* No credits are returned while the socket is full. That slows the sender to the reader's pace. */
static unsigned credits_due(const struct verbs_stream *stream)
{
    return stream->backlog.length == 0 ? stream->owed : 0;
}

static bool can_send(const struct verbs_stream *stream, enum kind kind)
{
    return !stream->over && verbs_queue_free_slot(stream->queue) &&
           (kind == KIND_CREDIT || (stream->credits > 0 && !stream->sent_end));
}

/* The message's `length` bytes are already in the free slot, behind the room for its header. */
static void transmit(struct verbs_stream *stream, enum kind kind, size_t length)
{
    const struct header header = {(uint8_t)kind, (uint8_t)credits_due(stream),
                                  htons((uint16_t)verbs_queue_slot_size(stream->queue))};
    memcpy(verbs_queue_free_slot(stream->queue), &header, sizeof header);
    stream->owed -= header.credits;
    stream->credits -= kind != KIND_CREDIT;
    stream->has_sent = true;
    if (stream->sends_beats)
        postpone_beat(stream);
    stream->sent_end |= kind == KIND_END;
    if (verbs_queue_send(stream->queue, sizeof header + length, &stream->failure) < 0) {
        collect(stream);
        stream->over = true;
    }
}

/* A completed send proves no delivery, so it is the receiver of KIND_END that disconnects. */
static void forward(struct verbs_stream *stream)
{
    const size_t room =
        MIN(verbs_queue_slot_size(stream->queue), stream->peer_slot_size) - sizeof(struct header);
    while (can_send(stream, KIND_DATA)) {
        char *place = verbs_queue_free_slot(stream->queue) + sizeof(struct header);
        const ssize_t got = recv(stream->fd, place, room, MSG_DONTWAIT);
        if (got < 0 && errno == EAGAIN)
            break;
        transmit(stream, got > 0 ? KIND_DATA : KIND_END, got > 0 ? (size_t)got : 0);
    }
    if (!stream->has_sent && can_send(stream, KIND_DATA))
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

static void finish(struct verbs_stream *stream)
{
    loop_stop(stream->greeting);
    loop_stop(stream->beat);
    struct error failure = stream->failure; /* the callback may destroy the original */
    if (!failure.text[0] && !verbs_stream_is_open(stream))
        error_set(&failure, "the RDMA connection was closed before the first answer");
    stream->ended(stream->context, failure.text[0] && !stream->sent_end ? failure.text : NULL);
}

/* Handles every event, by doing whatever has become possible. */
static void advance(void *context)
{
    struct verbs_stream *stream = context;
    if (!stream->over)
        collect(stream);
    deliver(stream);
    if (verbs_stream_is_open(stream) && !stream->over)
        forward(stream);
    watch_if(stream->readable, verbs_stream_is_open(stream) && can_send(stream, KIND_DATA));
    watch_if(stream->writable, stream->backlog.length > 0);
    if (stream->over && stream->queue) {
        rdma_disconnect(stream->id);
        verbs_queue_destroy(stream->queue);
        stream->queue = NULL;
    }
    if (stream->over && stream->backlog.length == 0)
        finish(stream);
}

/* Each greeting costs a credit, so the pauses double. */
static void repeat_greeting(void *context)
{
    struct verbs_stream *stream = context;
    if (verbs_stream_is_open(stream) || !can_send(stream, KIND_DATA))
        return;
    loop_start_after(stream->greeting, FIRST_GREETING_PAUSE * (1U << (WINDOW - stream->credits)));
    transmit(stream, KIND_DATA, 0);
    advance(stream);
}

static void send_beat(void *context)
{
    struct verbs_stream *stream = context;
    loop_start_after(stream->beat, RDMA_BEAT_INTERVAL);
    if (!verbs_stream_is_open(stream) || !can_send(stream, KIND_DATA))
        return;
    transmit(stream, KIND_DATA, 0);
    advance(stream);
}

void verbs_stream_send_beats(struct verbs_stream *stream)
{
    stream->sends_beats = true;
    stream->beat = loop_timer(send_beat, stream);
    loop_start_after(stream->beat, RDMA_BEAT_INTERVAL);
}

/* While there is a backlog we hold the peer's credits, so it cannot send. */
static void check_beats(void *context)
{
    struct verbs_stream *stream = context;
    loop_start_after(stream->beat, RDMA_BEAT_INTERVAL);
    if (!verbs_stream_is_open(stream) || stream->over || stream->backlog.length > 0)
        return;
    stream->quiet += RDMA_BEAT_INTERVAL;
    if (stream->quiet <= stream->timeout)
        return;
    error_set(&stream->failure, "the launch host has not answered for %g s", stream->timeout);
    stream->over = true;
    advance(stream);
}

void verbs_stream_expect_beats(struct verbs_stream *stream, double timeout)
{
    stream->timeout = MAX(timeout, 2 * RDMA_BEAT_INTERVAL);
    stream->beat = loop_timer(check_beats, stream);
    if (timeout > 0)
        loop_start_after(stream->beat, RDMA_BEAT_INTERVAL);
}

void verbs_stream_greet(struct verbs_stream *stream)
{
    loop_trigger(stream->greeting);
}

void verbs_stream_disconnected(struct verbs_stream *stream)
{
    if (stream->over)
        return;
    collect(stream);
    stream->over = true;
    advance(stream);
}

struct verbs_stream *verbs_stream_create(struct rdma_cm_id *id, int fd, uint32_t connections,
                                         verbs_stream_ended *ended, void *context,
                                         struct error *error)
{
    struct verbs_stream *stream = memory_new(1, sizeof *stream);
    *stream = (struct verbs_stream){
        .id = id, .fd = fd, .ended = ended, .context = context, .credits = WINDOW};
    stream->queue = verbs_queue_create(id, connections, advance, stream, error);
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

void verbs_stream_destroy(struct verbs_stream *stream)
{
    if (!stream)
        return;
    loop_destroy(&stream->readable);
    loop_destroy(&stream->writable);
    loop_destroy(&stream->greeting);
    loop_destroy(&stream->beat);
    verbs_queue_destroy(stream->queue);
    buffer_clear(&stream->backlog);
    free(stream);
}
