/* The PMI wire protocols, as spoken by two ranks on one node. The tests play the launcher. */
#include "pmi/wire.h"

#include "common/memory.h"
#include "common/text.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static struct {
    struct world world;
    struct wire_client clients[2];
    struct buffer replies[2]; /* each is its rank's handle */
    struct wireup question;
    wireup_answered *answered;
    void *requester;
    int abort_code;
    struct error error;
} node;

static void ask(void *context, struct wireup *request, wireup_answered *answered, void *requester)
{
    (void)context;
    node.question = *request;
    node.answered = answered;
    node.requester = requester;
}

static void ignore(void *rank)
{
    (void)rank;
}

static void ignore_request(void *context, void *rank, const char *protocol, const char *request)
{
    (void)context, (void)rank, (void)protocol, (void)request;
}

static void on_aborted(void *rank, int code, const char *message)
{
    node.abort_code = code;
    buffer_format(rank, "aborted: %s", message);
}

static void on_reply(void *rank, const char *bytes, size_t length)
{
    buffer_add(rank, bytes, length);
}

static int set_up(void **state)
{
    (void)state;
    static const struct pmi_callbacks host = {.ask = ask,
                                              .joined = ignore,
                                              .depends_on_all = ignore,
                                              .finalized = ignore,
                                              .aborted = on_aborted,
                                              .requested = ignore_request,
                                              .reply = on_reply};
    memset(&node, 0, sizeof node);
    node.world = (struct world){.name = text_copy("w"), .size = 2, .parent = text_copy("")};
    node.world.node_of = memory_new(2, sizeof *node.world.node_of);
    list_add(&node.world.node_names, "n1");
    world_add_app(&node.world)->count = 2;
    struct store *store = store_create(&node.world, 2, &host);
    for (uint32_t rank = 0; rank < 2; rank++)
        node.clients[rank] = (struct wire_client){.callbacks = &host,
                                                  .version = &wire_version_1,
                                                  .handle = &node.replies[rank],
                                                  .world = &node.world,
                                                  .store = store,
                                                  .rank = rank};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    store_destroy(node.clients[0].store);
    for (int rank = 0; rank < 2; rank++) {
        wire_clear(&node.clients[rank]);
        buffer_clear(&node.replies[rank]);
    }
    wireup_clear(&node.question);
    world_clear(&node.world);
    return 0;
}

/* Sends a byte at a time, as a socket may deliver them, and checks all replies since the last. */
static void converse(int rank, const char *request, const char *expected)
{
    for (; *request; request++)
        assert_int_equal(wire_receive(&node.clients[rank], request, 1, &node.error), 0);
    assert_string_equal(buffer_text(&node.replies[rank]), expected);
    buffer_clear(&node.replies[rank]);
}

static void is_refused(int rank, const char *request, const char *reason)
{
    assert_int_equal(wire_receive(&node.clients[rank], request, strlen(request), &node.error), -1);
    assert_string_equal(node.error.text, reason);
}

static void a_barrier_waits_for_all_and_brings_other_nodes_pairs(void **state)
{
    (void)state;
    converse(0, "cmd=put kvsname=w key=k value=a b=c\n", "cmd=put_result rc=0 msg=success\n");
    converse(1, "cmd=get key=far\n", "cmd=get_result rc=-1 msg=failure value=unknown\n");
    converse(0, "cmd=barrier_in\n", "");
    assert_null(node.answered);
    converse(1, "cmd=barrier_in\n", "");
    struct unpack shared = unpack_buffer(&node.question.data);
    assert_string_equal(unpack_text(&shared), "k");
    pack_text(&node.question.data, "far");
    pack_text(&node.question.data, "away");
    node.answered(node.requester, &node.question);
    converse(0, "", "cmd=barrier_out\n");
    converse(1, "", "cmd=barrier_out\n");
    converse(1, "cmd=get key=k\n", "cmd=get_result rc=0 msg=success value=a b=c\n");
    converse(1, "cmd=get key=far\n", "cmd=get_result rc=0 msg=success value=away\n");
}

static void a_spawn_of_two_programs_is_one_question(void **state)
{
    (void)state;
    converse(1, "mcmd=spawn\nnprocs=3\nexecname=a\ntotspawns=2\narg1=x y\nargcnt=1\nendcmd\n", "");
    assert_null(node.answered);
    converse(1,
             "mcmd=spawn\nnprocs=1\nexecname=b\ntotspawns=2\nargcnt=4000000000\n"
             "info_num=1\ninfo_key_0=host\ninfo_val_0=n7\nendcmd\n",
             "");
    struct world wanted;
    struct unpack in = unpack_buffer(&node.question.data);
    world_unpack(&in, &wanted);
    assert_int_equal(wanted.app_count, 2);
    assert_int_equal(wanted.parent_rank, 1);
    assert_int_equal(wanted.apps[0].count, 3);
    assert_string_equal(wanted.apps[0].argv.items[1], "x y");
    assert_int_equal(wanted.apps[1].argv.count, 1);
    assert_string_equal(world_hint(&wanted.apps[1], "host"), "n7");
    world_clear(&wanted);
    node.answered(node.requester, &(struct wireup){.kind = WIREUP_REFUSED});
    converse(1, "", "cmd=spawn_result rc=-1\n");
}

static void an_abort_may_come_at_any_time_and_is_the_last_word(void **state)
{
    (void)state;
    converse(0, "cmd=barrier_in\n", "");
    converse(0, "cmd=abort exitcode=7 message=out of luck\n", "aborted: out of luck");
    assert_int_equal(node.abort_code, 7);
    converse(0, "cmd=finalize\n", "");
}

static void start_version_2(int rank)
{
    converse(rank, "cmd=init pmi_version=2 pmi_subversion=0\n",
             "cmd=response_to_init pmi_version=2 pmi_subversion=0 rc=0\n");
}

static void version_2_waits_for_a_node_attribute_and_escapes_it(void **state)
{
    (void)state;
    start_version_2(0);
    start_version_2(1);
    converse(1, "37    cmd=info-getnodeattr;key=k;wait=TRUE;", "");
    converse(0, "38    cmd=info-putnodeattr;key=k;value=a;;b;",
             "35    cmd=info-putnodeattr-response;rc=0;");
    converse(1, "", "57    cmd=info-getnodeattr-response;found=TRUE;value=a;;b;rc=0;");
}

static void unknown_and_impatient_requests_are_refused(void **state)
{
    (void)state;
    is_refused(0, "cmd=dance\n", "PMI-1 has no request \"dance\"");
    is_refused(1, "cmd=barrier_in\ncmd=get key=k\n",
               "it sent \"get\" before its last request was answered");
}

static void long_requests_are_refused(void **state)
{
    (void)state;
    char *endless = text_format("%*s", WIRE_LONGEST_REQUEST + 1, "x");
    is_refused(0, endless, "a request is longer than 131072 bytes");
    free(endless);
    start_version_2(1);
    is_refused(1, "999999", "a PMI-2 request was malformed");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_barrier_waits_for_all_and_brings_other_nodes_pairs),
        TEST(a_spawn_of_two_programs_is_one_question),
        TEST(an_abort_may_come_at_any_time_and_is_the_last_word),
        TEST(version_2_waits_for_a_node_attribute_and_escapes_it),
        TEST(unknown_and_impatient_requests_are_refused),
        TEST(long_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
