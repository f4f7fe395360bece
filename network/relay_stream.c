/* A chunk counts only if it continues what has come so far, so two senders do no harm.
 *
 * A node that waits for more tells its children so at every tick. When a link or a node fails, only
 * those directly below it therefore call on the launcher, and they go on serving the rest. */
#include "network/relay_stream.h"

#include "common/memory.h"
#include "protocol/timeouts.h"

#include <stdlib.h>
#include <sys/queue.h>

/* A child that is this far behind is left to the launcher. */
enum { LARGEST_BACKLOG = 64 * 1024 * 1024, JOIN_PING_SIZE = 16 * 1024 };

struct child {
    SLIST_ENTRY(child) others;
    struct link *link;
};

struct awaited {
    STAILQ_ENTRY(awaited) others;
    struct relay_parcel parcel;
    uint32_t question;
};

struct relay_stream {
    struct link *launcher;
    struct link *parent; /* NULL while the launcher sends to us */
    SLIST_HEAD(, child) children;
    uint64_t received;
    struct buffer undelivered; /* the last of those bytes */
    STAILQ_HEAD(, awaited) awaited;
    struct watch *tick;
    unsigned silent_ticks;
};

static void tell_progress(const struct relay_stream *stream, bool is_cut_off)
{
    link_send(stream->launcher, MESSAGE_RELAY_PROGRESS,
              relay_progress_pack(&(struct relay_progress){stream->received, is_cut_off}));
}

static void pass_on(const struct relay_stream *stream, struct unpack bytes)
{
    if (SLIST_EMPTY(&stream->children))
        return;
    struct link_shared *chunk =
        link_share(relay_chunk_pack(&(struct relay_chunk){stream->received, bytes}));
    const struct child *child = NULL;
    SLIST_FOREACH(child, &stream->children, others)
    {
        if (link_backlog(child->link) > LARGEST_BACKLOG)
            link_close(child->link);
        link_send_shared(child->link, MESSAGE_CHUNK, 0, chunk);
    }
    link_unshare(chunk);
}

static void on_tick(void *context)
{
    struct relay_stream *stream = context;
    pass_on(stream, (struct unpack){0});
    loop_start_after(stream->tick, RELAY_TICK);
    if (!stream->parent)
        return;
    stream->silent_ticks = link_has_received(stream->parent) ? 0 : stream->silent_ticks + 1;
    if (link_descriptor(stream->parent) >= 0 && stream->silent_ticks * RELAY_TICK < RELAY_SILENCE)
        return;
    link_destroy(stream->parent);
    stream->parent = NULL;
    tell_progress(stream, true);
}

struct relay_stream *relay_stream_create(struct link *launcher)
{
    struct relay_stream *stream = memory_new(1, sizeof *stream);
    *stream = (struct relay_stream){.launcher = launcher, .tick = loop_timer(on_tick, stream)};
    STAILQ_INIT(&stream->awaited);
    return stream;
}

static void deliver_whole_parcels(struct relay_stream *stream)
{
    struct awaited *next = NULL;
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow STAILQ_REMOVE_HEAD
    while ((next = STAILQ_FIRST(&stream->awaited)) &&
           next->parcel.length <= stream->undelivered.length) {
        STAILQ_REMOVE_HEAD(&stream->awaited, others);
        struct buffer body = buffer_split(&stream->undelivered, next->parcel.length);
        tell_progress(stream, false);
        link_deliver(stream->launcher,
                     (struct message){next->parcel.type,
                                      next->parcel.type == MESSAGE_ANSWER ? next->parcel.answers
                                                                          : next->question,
                                      unpack_buffer(&body), NULL});
        buffer_clear(&body);
        free(next);
    }
    /* A node with nothing to wait for leaves the CPUs to its ranks. */
    if (!next) {
        loop_stop(stream->tick);
        stream->silent_ticks = 0;
    } else if (!loop_is_started(stream->tick)) {
        loop_start_after(stream->tick, RELAY_TICK);
    }
}

static void take_chunk(struct relay_stream *stream, struct unpack *body)
{
    const struct relay_chunk chunk = relay_chunk_unpack(body);
    if (body->failed || chunk.bytes.left == 0 || chunk.offset != stream->received)
        return;
    pass_on(stream, chunk.bytes);
    stream->received += chunk.bytes.left;
    buffer_add(&stream->undelivered, chunk.bytes.at, chunk.bytes.left);
}

void relay_stream_receive(struct relay_stream *stream, struct message *message)
{
    if (message->type == MESSAGE_PARCEL) {
        struct awaited *awaited = memory_new(1, sizeof *awaited);
        *awaited = (struct awaited){.parcel = relay_parcel_unpack(&message->body),
                                    .question = message->question};
        STAILQ_INSERT_TAIL(&stream->awaited, awaited, others);
        message->body.failed |=
            awaited->parcel.type == MESSAGE_PARCEL || awaited->parcel.type == MESSAGE_CHUNK;
    } else {
        take_chunk(stream, &message->body);
    }
    if (!message->body.failed)
        deliver_whole_parcels(stream);
}

static void on_parent_message(void *stream, struct message *message)
{
    if (message->type == MESSAGE_CHUNK)
        relay_stream_receive(stream, message);
    else
        message->body.failed = true;
}

/* A peer link's end is nobody's failure. The next tick notices it, if anything is awaited. */
static void ignore_loss(void *unused, const char *reason)
{
    (void)unused, (void)reason;
}

void relay_stream_set_parent(struct relay_stream *stream, int fd, const struct link_keys *keys,
                             link_answered *answered, void *context)
{
    static const struct link_handlers handlers = {.received = on_parent_message,
                                                  .lost = ignore_loss};
    link_destroy(stream->parent);
    stream->parent = link_create(fd, fd, keys, &handlers, stream);
    link_ask(stream->parent, MESSAGE_PEER_PING, peer_ping_pack(JOIN_PING_SIZE), answered, context);
}

static void on_child_message(void *context, struct message *message)
{
    const struct child *child = context;
    if (message->type == MESSAGE_PEER_PING)
        link_answer(child->link, message->question, NO_BODY);
    else
        message->body.failed = true;
}

void relay_stream_add_child(struct relay_stream *stream, int fd, const struct link_keys *keys)
{
    static const struct link_handlers handlers = {.received = on_child_message,
                                                  .lost = ignore_loss};
    struct child *child = memory_new(1, sizeof *child);
    child->link = link_create(fd, fd, keys, &handlers, child);
    SLIST_INSERT_HEAD(&stream->children, child, others);
}
