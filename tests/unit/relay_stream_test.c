/* One node's place in a relay tree. The tests play the launcher, the parent and a child. */
#include "network/relay_stream.h"

#include "common/loop.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

enum { TIME_LIMIT = 30 };

/* Each of the logs has a word for every message. */
static struct {
    struct relay_stream *stream;
    struct link *links[2]; /* the two ends of the node's link to the launcher */
    struct link *parent;
    struct link *child;
    struct buffer delivered;
    struct buffer progress;
    struct buffer passed_on;
} node;

static void log_bytes(struct buffer *log, struct unpack bytes)
{
    buffer_separate(log, " ");
    buffer_add(log, bytes.at, bytes.left);
}

static void on_delivered(void *unused, struct message *message)
{
    (void)unused;
    assert_int_equal(message->type, MESSAGE_FILE);
    log_bytes(&node.delivered, message->body);
}

static void on_progress(void *unused, struct message *message)
{
    (void)unused;
    const struct relay_progress progress = relay_progress_unpack(&message->body);
    buffer_separate(&node.progress, " ");
    buffer_format(&node.progress, "%u%s", (unsigned)progress.received,
                  progress.is_cut_off ? "!" : "");
}

static void on_passed_on(void *unused, struct message *message)
{
    (void)unused;
    const struct relay_chunk chunk = relay_chunk_unpack(&message->body);
    if (chunk.bytes.left > 0)
        log_bytes(&node.passed_on, chunk.bytes);
}

static void ignore_message(void *unused, struct message *message)
{
    (void)unused, (void)message;
}

static void ignore_loss(void *unused, const char *reason)
{
    (void)unused, (void)reason;
}

/* Returns the other end. */
static int open_link(struct link **link, const struct link_handlers *handlers)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *link = link_create(ends[0], ends[0], NULL, handlers, NULL);
    return ends[1];
}

static int set_up(void **state)
{
    (void)state;
    static const struct link_handlers launcher = {.received = on_progress, .lost = ignore_loss};
    static const struct link_handlers daemon = {.received = on_delivered, .lost = ignore_loss};
    static const struct link_handlers parent = {.received = ignore_message, .lost = ignore_loss};
    static const struct link_handlers child = {.received = on_passed_on, .lost = ignore_loss};
    alarm(TIME_LIMIT);
    const int fd = open_link(&node.links[0], &launcher);
    node.links[1] = link_create(fd, fd, NULL, &daemon, NULL);
    node.stream = relay_stream_create(node.links[1]);
    relay_stream_set_parent(node.stream, open_link(&node.parent, &parent), NULL, NULL, NULL);
    relay_stream_add_child(node.stream, open_link(&node.child, &child), NULL);
    return 0;
}

static struct buffer pack_chunk(uint64_t offset, const char *text)
{
    return relay_chunk_pack(&(struct relay_chunk){offset, {.at = text, .left = strlen(text)}});
}

static void launcher_sends(enum message_type type, struct buffer body)
{
    struct message message = {.type = type, .body = unpack_buffer(&body)};
    relay_stream_receive(node.stream, &message);
    assert_false(message.body.failed);
    buffer_clear(&body);
}

static void announce(uint32_t length, enum message_type type)
{
    launcher_sends(MESSAGE_PARCEL, relay_parcel_pack(&(struct relay_parcel){length, type, 0}));
}

static void await_log(struct buffer *log, const char *expected)
{
    while (log->length < strlen(expected))
        loop_turn();
    assert_string_equal(buffer_text(log), expected);
    buffer_clear(log);
}

static void a_parcel_needs_its_bytes_and_its_notice(void **state)
{
    (void)state;
    link_send(node.parent, MESSAGE_CHUNK, pack_chunk(0, "onetw"));
    await_log(&node.passed_on, "onetw");
    assert_int_equal(node.delivered.length, 0);
    announce(3, MESSAGE_FILE);
    announce(3, MESSAGE_FILE);
    await_log(&node.delivered, "one");
    link_send(node.parent, MESSAGE_CHUNK, pack_chunk(5, "o"));
    await_log(&node.delivered, "two");
    await_log(&node.passed_on, "o");
    await_log(&node.progress, "5 6");
}

static void a_parcel_for_others_is_only_passed_on(void **state)
{
    (void)state;
    announce(4, MESSAGE_HEARTBEAT);
    link_send(node.parent, MESSAGE_CHUNK, pack_chunk(6, "skip"));
    await_log(&node.passed_on, "skip");
    await_log(&node.progress, "10");
    assert_int_equal(node.delivered.length, 0);
}

static void a_silent_parent_is_left_and_nothing_comes_twice(void **state)
{
    (void)state;
    announce(5, MESSAGE_FILE);
    link_send(node.parent, MESSAGE_CHUNK, pack_chunk(10, "th"));
    await_log(&node.progress, "12!");
    launcher_sends(MESSAGE_CHUNK, pack_chunk(10, "th"));
    launcher_sends(MESSAGE_CHUNK, pack_chunk(14, "X"));
    launcher_sends(MESSAGE_CHUNK, pack_chunk(12, "ree"));
    await_log(&node.delivered, "three");
    await_log(&node.passed_on, "th ree");
    await_log(&node.progress, "15");
}

/* They share one stream, so each goes on from where the last has left it. */
int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parcel_needs_its_bytes_and_its_notice),
        cmocka_unit_test(a_parcel_for_others_is_only_passed_on),
        cmocka_unit_test(a_silent_parent_is_left_and_nothing_comes_twice),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
