/* A message that the launcher cannot take breaks the link, with its name and what was wrong. */
#include "launcher/inbox.h"

#include "common/text.h"
#include "launcher/state/job.h"
#include "launcher/state/node.h"
#include "transport/link.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

static char *loss;

static void on_lost(void *context, const char *reason)
{
    (void)context;
    loss = text_copy(reason);
}

/* Delivers a message with no body, and returns why the link broke. */
static const char *fate_of(enum message_type type, enum node_state state)
{
    static const struct link_handlers handlers = {.received = inbox_receive, .lost = on_lost};
    struct job job = {.phase = JOB_RUNNING};
    struct node node = {.job = &job, .state = state};
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    text_replace(&loss, NULL);
    struct link *link = link_create(ends[0], ends[0], NULL, &handlers, &node);
    link_deliver(link, (struct message){.type = type});
    link_destroy(link);
    close(ends[1]);
    return loss ? loss : "the link holds";
}

static void a_bad_message_is_named(void **state)
{
    (void)state;
    assert_string_equal(fate_of(MESSAGE_HEARTBEAT, NODE_READY), "the link holds");
    assert_string_equal(fate_of(MESSAGE_START, NODE_READY),
                        "MESSAGE_START is not handled by the launcher");
    assert_string_equal(fate_of(MESSAGE_TRACE, NODE_READY), "MESSAGE_TRACE was too short");
    assert_string_equal(fate_of(MESSAGE_READY, NODE_READY), "MESSAGE_READY came out of turn");
    assert_string_equal(fate_of(MESSAGE_EXITED, NODE_LINKED), "MESSAGE_EXITED came out of turn");
    assert_string_equal(fate_of(MESSAGE_DONE, NODE_READY), "MESSAGE_DONE came out of turn");
    assert_string_equal(fate_of(MESSAGE_ANSWER, NODE_READY), "MESSAGE_ANSWER answers no question");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_bad_message_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
