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
#include "transport/record.h"

#include <errno.h>
#include <event2/buffer.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#define HEARTBEAT_INTERVAL 2.5

enum { HEADER_SIZE = 12, READ_SIZE = 256 * 1024, WORTH_A_REFERENCE = 8 * 1024 };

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
    /* A broken stream is left for the reader to find, after the peer's last words. */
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
        message->body.failed = true;
        return;
    }
    TAILQ_REMOVE(&link->questions, question, others);
    question->answered(question->context, &message->body);
    free(question);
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
        if (!next.failed) {
            message.body = (struct unpack){.at = next.at, .left = length};
            rest = (struct unpack){.at = next.at + length, .left = next.left - length};
            if (message.type == MESSAGE_ANSWER)
                deliver_answer(link, &message);
            else if (message.type != MESSAGE_HEARTBEAT)
                link->handlers->received(link->context, &message);
        }
        if ((next.failed || message.body.failed) && link->in >= 0)
            lose(link, LINK_MALFORMED);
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
    if (link->records && record_open(link->records, wire, &link->received) < 0)
        lose(link, "a frame was altered or replayed on the way");
    else
        deliver_messages(link);
}

static void on_readable(void *context)
{
    struct link *link = context;
    receive(link);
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

/* Silence is counted in beats, not read off a clock: time that we ourselves spent stopped or
 * starved of CPU says nothing about the peer. */
static void on_heartbeat(void *context)
{
    struct link *link = context;
    link_send(link, MESSAGE_HEARTBEAT, NULL);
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
                       struct buffer *first, struct buffer *second)
{
    struct buffer none = {0};
    struct buffer *parts[] = {first ? first : &none, second ? second : &none};
    const bool open = begin_message(link, type, question, parts[0]->length + parts[1]->length);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const size_t length = parts[i]->length;
        if (open && length >= WORTH_A_REFERENCE) {
            char *bytes = buffer_take(parts[i]);
            evbuffer_add_reference(link->backlog, bytes, length, free_reference, bytes);
        } else if (open) {
            evbuffer_add(link->backlog, buffer_text(parts[i]), length);
        }
        buffer_clear(parts[i]);
    }
}

void link_send(struct link *link, enum message_type type, struct buffer *body)
{
    send_parts(link, type, 0, body, NULL);
}

void link_send_bulk(struct link *link, enum message_type type, struct buffer *head,
                    struct buffer *bulk)
{
    send_parts(link, type, 0, head, bulk);
}

void link_ask(struct link *link, enum message_type type, struct buffer *body,
              link_answered *answered, void *context)
{
    struct question *question = memory_new(1, sizeof *question);
    link->last_question = link->last_question % UINT32_MAX + 1;
    *question =
        (struct question){.number = link->last_question, .answered = answered, .context = context};
    TAILQ_INSERT_TAIL(&link->questions, question, others);
    send_parts(link, type, question->number, body, NULL);
}

void link_answer(struct link *link, uint32_t question, struct buffer *body)
{
    send_parts(link, MESSAGE_ANSWER, question, body, NULL);
}

struct link_shared *link_share(struct buffer *body)
{
    struct link_shared *shared = memory_new(1, sizeof *shared);
    *shared = (struct link_shared){.body = *body, .holders = 1};
    *body = (struct buffer){0};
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
