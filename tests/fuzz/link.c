/* Frames and records. The same bytes go down a plain link, sealed down an encrypted one, and
 * unsealed down an encrypted one. The first two must deliver the same, and the last nothing. */
#include "transport/link.h"

#include "common/loop.h"
#include "tests/fuzz/fuzz.h"
#include "transport/record.h"

#include <event2/event.h>
#include <sanitizer/lsan_interface.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const struct link_keys keys = {.send = {1}, .receive = {1}};

struct receiver {
    struct buffer messages;
    bool lost;
};

static void on_received(void *context, struct message *message)
{
    struct receiver *receiver = context;
    assert(!receiver->lost && message->type < MESSAGE_TYPE_COUNT);
    pack_u32(&receiver->messages, message->type);
    pack_bytes(&receiver->messages, message->body.at, message->body.left);
}

static void on_answered(void *receiver, struct unpack *answer)
{
    on_received(receiver, &(struct message){.type = MESSAGE_ANSWER, .body = *answer});
}

static void on_lost(void *context, const char *reason)
{
    struct receiver *receiver = context;
    assert(!receiver->lost && *reason);
    receiver->lost = true;
}

/* The bytes arrive in two pieces. */
static struct buffer deliver(const struct link_keys *link_keys, const char *bytes, size_t length)
{
    static const struct link_handlers handlers = {.received = on_received, .lost = on_lost};
    struct receiver receiver = {0};
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct link *link = link_create(ends[0], ends[0], link_keys, &handlers, &receiver);
    __lsan_ignore_object(link); /* a link lasts as long as its process */
    link_ask(link, MESSAGE_PING, NO_BODY, on_answered, &receiver);
    send(ends[1], bytes, length / 3, MSG_NOSIGNAL);
    event_base_loop(loop_base(), EVLOOP_NONBLOCK);
    send(ends[1], bytes + length / 3, length - length / 3, MSG_NOSIGNAL);
    shutdown(ends[1], SHUT_WR);
    while (!receiver.lost)
        event_base_loop(loop_base(), EVLOOP_ONCE);
    close(ends[1]);
    return receiver.messages;
}

/* Two records, which may divide a message. */
static struct buffer seal_and_deliver(const char *bytes, size_t length)
{
    struct records *records = record_create(&keys);
    struct evbuffer *plain = evbuffer_new();
    struct evbuffer *wire = evbuffer_new();
    evbuffer_add(plain, bytes, length / 2);
    record_seal(records, plain, wire);
    evbuffer_add(plain, bytes + length / 2, length - length / 2);
    record_seal(records, plain, wire);
    const struct buffer messages =
        deliver(&keys, (char *)evbuffer_pullup(wire, -1), evbuffer_get_length(wire));
    evbuffer_free(wire);
    evbuffer_free(plain);
    free(records);
    return messages;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    if (length == 0 || sodium_init() < 0)
        return 0;
    struct buffer plain = deliver(NULL, bytes, length);
    struct buffer sealed = seal_and_deliver(bytes, length);
    assert(plain.length == sealed.length);
    assert(memcmp(buffer_text(&plain), buffer_text(&sealed), plain.length) == 0);
    assert(deliver(&keys, bytes, length).length == 0);
    buffer_clear(&plain);
    buffer_clear(&sealed);
    return 0;
}
