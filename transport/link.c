/* Messages over a byte stream.
 *
 *   message = length of body, type, question, body
 *
 * Messages wait unencrypted in the backlog and are sealed only as the socket takes them, which is
 * what lets many links share one body. */
#include "transport/link.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/loop.h"
#include "common/memory.h"
#include "common/text.h"
#include "protocol/message_name.h"
#include "protocol/timeouts.h"
#include "transport/record.h"

#include <errno.h>
#include <event2/buffer.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

enum { HEADER_SIZE = 12, READ_SIZE = 256 * 1024, SMALLEST_UNCOPIED_PART = 8 * 1024 };

_Static_assert(LINK_OVERHEAD == HEADER_SIZE + RECORD_OVERHEAD, "a header, in a record");

struct question {
    TAILQ_ENTRY(question) others;
    uint32_t number;
    link_answered *answered;
    void *context;
};

struct link {
    int in;
    int out;
    const struct link_handlers *handlers;
    void *context;
    link_observer *observer; /* may be NULL */
    struct watch *readable;
    struct watch *writable;
    struct evbuffer *backlog;
    struct buffer received;

    struct records *records; /* NULL if the stream needs no protection */
    struct evbuffer *sealed;
    struct buffer unopened;

    TAILQ_HEAD(, question) questions;
    uint32_t last_question;

    struct watch *heartbeat;
    double interval;
    unsigned quiet_intervals;
    bool was_malformed;
    bool was_busy;
    bool has_received;
};

struct link_shared {
    struct buffer body;
    size_t holders;
};

void link_close(struct link *link)
{
    if (!link || link->in < 0)
        return;
    loop_destroy(&link->readable);
    loop_destroy(&link->writable);
    loop_destroy(&link->heartbeat);
    if (link->out != link->in)
        close(link->out);
    file_close(&link->in);
    evbuffer_drain(link->backlog, evbuffer_get_length(link->backlog));
}

void link_destroy(struct link *link)
{
    if (!link)
        return;
    link_close(link);
    for (struct question *next = TAILQ_FIRST(&link->questions); next;) {
        struct question *question = next;
        next = TAILQ_NEXT(question, others);
        free(question);
    }
    evbuffer_free(link->backlog);
    if (link->sealed)
        evbuffer_free(link->sealed);
    buffer_clear(&link->received);
    buffer_clear(&link->unopened);
    free(link->records);
    free(link);
}

void link_observe(struct link *link, link_observer *observer)
{
    link->observer = observer;
}

int link_descriptor(const struct link *link)
{
    return link->in;
}

static void lose(struct link *link, const char *reason)
{
    link_close(link);
    link->handlers->lost(link->context, reason);
}

/* Returns 1 when everything is written, 0 when the stream is full, and -1 when it is broken. */
static int write_backlog(struct link *link)
{
    struct evbuffer *wire = link->records ? link->sealed : link->backlog;
    for (;;) {
        if (link->records && evbuffer_get_length(wire) == 0)
            record_seal(link->records, link->backlog, wire);
        if (evbuffer_get_length(wire) == 0)
            return 1;
        if (evbuffer_write(wire, link->out) < 0)
            return errno == EAGAIN || errno == EINTR ? 0 : -1;
    }
}

static void on_writable(void *context)
{
    struct link *link = context;
    /* On a write error, do nothing: the reader finds the error after the peer's last messages. */
    if (write_backlog(link) == 0)
        loop_start(link->writable);
    else
        loop_stop(link->writable);
}

void link_flush(struct link *link, double seconds)
{
    const double deadline = clock_now() + seconds;
    while (link && link->in >= 0 && write_backlog(link) == 0 && clock_now() < deadline)
        poll(&(struct pollfd){.fd = link->out, .events = POLLOUT}, 1, 100);
}

static void deliver_answer(struct link *link, struct message *message)
{
    struct question *question = TAILQ_FIRST(&link->questions);
    while (question && question->number != message->question)
        question = TAILQ_NEXT(question, others);
    if (!question) {
        message->fault = "answers no question";
        return;
    }
    TAILQ_REMOVE(&link->questions, question, others);
    question->answered(question->context, &message->body);
    free(question);
}

static void refuse(struct link *link, const char *what, const char *fault)
{
    char *reason = text_format("%s %s", what, fault);
    link->was_malformed = true;
    lose(link, reason);
    free(reason);
}

void link_deliver(struct link *link, struct message message)
{
    if (link->in < 0)
        return;
    const size_t length = message.body.left;
    if (link->observer)
        link->observer(link->context, false, message.type, message.question, length);
    link->was_busy |= message.type != MESSAGE_HEARTBEAT;
    if (message.type == MESSAGE_ANSWER)
        deliver_answer(link, &message);
    else if (message.type != MESSAGE_HEARTBEAT)
        link->handlers->received(link->context, &message);
    if (link->in >= 0 && (message.fault || message.body.failed))
        refuse(link, message_name(message.type),
               message.fault          ? message.fault
               : message.body.ran_out ? "was too short"
                                      : "was malformed");
}

static void deliver_messages(struct link *link)
{
    struct unpack rest = unpack_buffer(&link->received);
    while (link->in >= 0 && rest.left >= HEADER_SIZE) {
        struct unpack next = rest;
        const uint32_t length = unpack_below(&next, LINK_LARGEST_MESSAGE);
        struct message message = {.type = unpack_below(&next, MESSAGE_TYPE_COUNT)};
        message.question = unpack_u32(&next);
        if (!next.failed && next.left < length)
            break;
        if (next.failed) {
            refuse(link, "a message", "was malformed");
            break;
        }
        message.body = (struct unpack){.at = next.at, .left = length};
        rest = (struct unpack){.at = next.at + length, .left = next.left - length};
        link_deliver(link, message);
    }
    buffer_drop(&link->received, link->received.length - rest.left);
}

static void receive(struct link *link)
{
    struct buffer *wire = link->records ? &link->unopened : &link->received;
    const ssize_t got = read(link->in, buffer_reserve(wire, READ_SIZE), READ_SIZE);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got <= 0) {
        lose(link, got == 0 ? "the other end closed it" : strerror(errno));
        return;
    }
    buffer_commit(wire, (size_t)got);
    link->quiet_intervals = 0;
    link->has_received = true;
    if (link->records && record_open(link->records, wire, &link->received) < 0)
        lose(link, "a frame was altered or replayed on the way");
    else
        deliver_messages(link);
}

static void on_readable(void *context)
{
    struct link *link = context;
    receive(link);
    link->was_busy |= link->received.length + link->unopened.length > 0;
    if (link->in < 0) {
        buffer_clear(&link->received);
        buffer_clear(&link->unopened);
    }
}

struct link *link_create(int in, int out, const struct link_keys *keys,
                         const struct link_handlers *handlers, void *context)
{
    struct link *link = memory_new(1, sizeof *link);
    *link = (struct link){
        .in = in, .out = out, .handlers = handlers, .context = context, .backlog = evbuffer_new()};
    if (keys) {
        link->records = record_create(keys);
        link->sealed = evbuffer_new();
    }
    TAILQ_INIT(&link->questions);
    file_set_nonblocking(in);
    file_set_nonblocking(out);
    link->readable = loop_on_readable(in, on_readable, link);
    link->writable = loop_on_writable(out, on_writable, link);
    return link;
}

/* Silence is counted in heartbeats, not by the clock: time that this process spent stopped or
 * without CPU says nothing about the peer. */
static void on_heartbeat(void *context)
{
    struct link *link = context;
    link_send(link, MESSAGE_HEARTBEAT, NO_BODY);
    loop_start_after(link->heartbeat, link->interval);
    const unsigned quiet = link->quiet_intervals++;
    if (quiet > 0)
        link->handlers->silent(link->context, quiet * link->interval);
}

void link_keep_alive(struct link *link, double seconds)
{
    if (!link || link->in < 0)
        return;
    link->interval =
        seconds > 0 && seconds / 4 < HEARTBEAT_INTERVAL ? seconds / 4 : HEARTBEAT_INTERVAL;
    link->quiet_intervals = 0;
    if (!link->heartbeat)
        link->heartbeat = loop_timer(on_heartbeat, link);
    loop_start_after(link->heartbeat, link->interval);
}

static bool begin_message(struct link *link, enum message_type type, uint32_t question,
                          size_t length)
{
    if (!link || link->in < 0)
        return false;
    if (link->observer)
        link->observer(link->context, true, type, question, length);
    struct buffer header = {0};
    pack_u32(&header, (uint32_t)length);
    pack_u32(&header, type);
    pack_u32(&header, question);
    evbuffer_add(link->backlog, header.bytes, header.length);
    buffer_clear(&header);
    if (!loop_is_started(link->writable))
        loop_trigger(link->writable);
    return true;
}

static void free_reference(const void *bytes, size_t length, void *storage)
{
    (void)bytes, (void)length;
    free(storage);
}

static void send_parts(struct link *link, enum message_type type, uint32_t question,
                       struct buffer first, struct buffer second)
{
    struct buffer *parts[] = {&first, &second};
    const bool open = begin_message(link, type, question, parts[0]->length + parts[1]->length);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const size_t length = parts[i]->length;
        if (open && length >= SMALLEST_UNCOPIED_PART) {
            char *bytes = buffer_take(parts[i]);
            evbuffer_add_reference(link->backlog, bytes, length, free_reference, bytes);
        } else if (open) {
            evbuffer_add(link->backlog, buffer_text(parts[i]), length);
        }
        buffer_clear(parts[i]);
    }
}

void link_send(struct link *link, enum message_type type, struct buffer body)
{
    send_parts(link, type, 0, body, NO_BODY);
}

void link_send_bulk(struct link *link, enum message_type type, struct buffer head,
                    struct buffer bulk)
{
    send_parts(link, type, 0, head, bulk);
}

void link_ask(struct link *link, enum message_type type, struct buffer body,
              link_answered *answered, void *context)
{
    struct question *question = memory_new(1, sizeof *question);
    link->last_question = link->last_question % UINT32_MAX + 1;
    *question =
        (struct question){.number = link->last_question, .answered = answered, .context = context};
    TAILQ_INSERT_TAIL(&link->questions, question, others);
    send_parts(link, type, question->number, body, NO_BODY);
}

void link_answer(struct link *link, uint32_t question, struct buffer body)
{
    send_parts(link, MESSAGE_ANSWER, question, body, NO_BODY);
}

struct link_shared *link_share(struct buffer body)
{
    struct link_shared *shared = memory_new(1, sizeof *shared);
    *shared = (struct link_shared){.body = body, .holders = 1};
    return shared;
}

void link_unshare(struct link_shared *shared)
{
    if (--shared->holders > 0)
        return;
    buffer_clear(&shared->body);
    free(shared);
}

static void release_reference(const void *bytes, size_t length, void *shared)
{
    (void)bytes, (void)length;
    link_unshare(shared);
}

void link_send_shared(struct link *link, enum message_type type, uint32_t question,
                      struct link_shared *shared)
{
    if (!begin_message(link, type, question, shared->body.length) || shared->body.length == 0)
        return;
    shared->holders++;
    evbuffer_add_reference(link->backlog, shared->body.bytes, shared->body.length,
                           release_reference, shared);
}

bool link_was_malformed(const struct link *link)
{
    return link->was_malformed;
}

bool link_was_busy(struct link *link)
{
    const bool was_busy = link->was_busy;
    link->was_busy = false;
    return was_busy;
}

bool link_has_received(struct link *link)
{
    const bool has_received = link->has_received;
    link->has_received = false;
    return has_received;
}

size_t link_backlog(const struct link *link)
{
    return evbuffer_get_length(link->backlog);
}
