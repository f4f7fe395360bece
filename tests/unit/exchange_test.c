/* Fences, fetches and names, with no job and no link. */
#include "launcher/wireup/exchange.h"

#include "common/text.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Ranks 0 and 1 are on node 0, rank 2 on node 1 and rank 3 on node 2. Node 3 has none. */
static const struct world world = {.name = "w", .size = 4, .node_of = (uint32_t[]){0, 0, 1, 2}};
static struct exchange *exchange;
static struct buffer sent;

static void on_answer(void *context, const struct requester *requesters, size_t count,
                      struct buffer body)
{
    (void)context;
    struct unpack in = unpack_buffer(&body);
    struct wireup answer = message_wireup_unpack(&in);
    for (size_t i = 0; i < count; i++)
        buffer_format(&sent, "%u ", requesters[i].node);
    char *words = list_join(&answer.words, ",");
    buffer_format(&sent, "%s(%s)%s;", answer.kind == WIREUP_GRANTED ? "granted" : "refused", words,
                  buffer_text(&answer.data));
    free(words);
    wireup_clear(&answer);
    buffer_clear(&body);
}

static void on_fetch(void *context, uint32_t node, struct buffer body, link_answered *answered,
                     void *asker)
{
    (void)context;
    struct wireup answer = {.kind = WIREUP_GRANTED};
    buffer_format(&answer.data, "of %u", node);
    struct buffer packed = message_wireup_pack(&answer);
    struct unpack in = unpack_buffer(&packed);
    answered(asker, &in);
    buffer_clear(&packed);
    buffer_clear(&body);
    wireup_clear(&answer);
}

static void on_fence_done(void *context, const struct wireup *answer, uint32_t last_node,
                          double seconds)
{
    (void)context, (void)answer, (void)seconds;
    buffer_format(&sent, "last %u: ", last_node);
}

static int set_up(void **state)
{
    (void)state;
    static const struct exchange_handlers handlers = {
        .answer = on_answer, .fetch = on_fetch, .fence_done = on_fence_done};
    exchange = exchange_create(4, &handlers, NULL);
    exchange_add_world(exchange, &world);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    exchange_destroy(exchange);
    buffer_clear(&sent);
    return 0;
}

/* The node's data is its letter. Returns all that was sent as a result. */
static const char *ask(uint32_t node, enum wireup_kind kind, const char *words, uint32_t number)
{
    struct wireup request = {.kind = kind, .number = number};
    list_split(&request.words, words, ",");
    buffer_format(&request.data, "%c", 'a' + (int)node);
    buffer_clear(&sent);
    assert_int_equal(exchange_request(exchange, (struct requester){node, 1}, &request), 0);
    wireup_clear(&request);
    return buffer_text(&sent);
}

static void a_fence_waits_for_the_last_node_and_gives_all_data_to_all(void **state)
{
    (void)state;
    assert_string_equal(ask(2, WIREUP_FENCE, "f,w", 0), "");
    assert_string_equal(ask(0, WIREUP_FENCE, "f,w", 0), "");
    assert_string_equal(exchange_fence_awaiting(exchange, 1), "f");
    assert_null(exchange_fence_awaiting(exchange, 0));
    assert_null(exchange_fence_awaiting(exchange, 3));
    assert_string_equal(ask(1, WIREUP_FENCE, "f,w", 0), "last 1: 2 0 1 granted(f,w)cab;");
    assert_null(exchange_fence_awaiting(exchange, 1));
}

static void fences_are_told_apart_by_their_participants_in_any_order(void **state)
{
    (void)state;
    assert_string_equal(ask(0, WIREUP_FENCE, "f,w 0,w 2", 0), "");
    assert_string_equal(ask(0, WIREUP_FENCE, "f,w 0,w 3", 0), "");
    assert_string_equal(ask(2, WIREUP_FENCE, "f,w 3,w 0", 0), "last 2: 0 2 granted(f,w 0,w 3)ac;");
}

static void a_fence_that_could_never_end_is_refused(void **state)
{
    (void)state;
    assert_string_equal(ask(0, WIREUP_FENCE, "f,other", 0), "0 refused();");
    assert_string_equal(ask(0, WIREUP_FENCE, "f,w 0,w 4", 0), "0 refused();");
    assert_string_equal(ask(3, WIREUP_FENCE, "f,w", 0), "3 refused();");
    assert_int_equal(
        exchange_request(exchange, (struct requester){0}, &(struct wireup){.kind = WIREUP_GRANTED}),
        -1);
}

static void a_fetch_goes_to_the_node_of_the_rank(void **state)
{
    (void)state;
    assert_string_equal(ask(0, WIREUP_FETCH, "w", 3), "0 granted()of 2;");
    assert_string_equal(ask(1, WIREUP_FETCH, "w", UINT32_MAX), "1 granted()of 0;");
    assert_string_equal(ask(0, WIREUP_FETCH, "other", 0), "0 refused();");
}

static void a_lookup_waits_for_its_name(void **state)
{
    (void)state;
    assert_string_equal(ask(1, WIREUP_LOOKUP, "key", 60), "");
    assert_string_equal(ask(0, WIREUP_PUBLISH, "key,value", 0),
                        "0 granted();1 granted(key,value);");
    assert_string_equal(ask(2, WIREUP_PUBLISH, "key,other", 0), "2 refused();");
    assert_string_equal(ask(0, WIREUP_UNPUBLISH, "key", 0), "0 granted();");
    assert_string_equal(ask(0, WIREUP_UNPUBLISH, "key", 0), "0 refused();");
}

static void names_that_are_read_once_queue_up(void **state)
{
    (void)state;
    ask(0, WIREUP_PUBLISH, "key,one", 1);
    ask(0, WIREUP_PUBLISH, "key,two", 1);
    assert_string_equal(ask(1, WIREUP_LOOKUP, "key", 60), "1 granted(key,one);");
    assert_string_equal(ask(1, WIREUP_LOOKUP, "key", 60), "1 granted(key,two);");
    assert_string_equal(ask(1, WIREUP_LOOKUP, "key", 60), "");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_fence_waits_for_the_last_node_and_gives_all_data_to_all),
        TEST(fences_are_told_apart_by_their_participants_in_any_order),
        TEST(a_fence_that_could_never_end_is_refused),
        TEST(a_fetch_goes_to_the_node_of_the_rank),
        TEST(a_lookup_waits_for_its_name),
        TEST(names_that_are_read_once_queue_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
