/* Merging streams: what passes when. Timers run only where a test says so. */
#include "common/merge.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { HOLD_LIMIT = 16, LONGEST_WAIT = 30 };

static struct merge merge;
static struct merge_source a, a_stderr, b;
static struct buffer passed; /* with a mark for each cut */
static bool room;
static bool waiting; /* in the loop, for something to pass */

static bool has_room(void *context)
{
    (void)context;
    return room;
}

static void take(void *context, struct merge_source *source, struct buffer bytes,
                 enum merge_cut cut)
{
    static const char *const marks[] = {[MERGE_NOT_CUT] = "",
                                        [MERGE_ENDED] = "<ended>",
                                        [MERGE_TOO_LONG] = "<too long>",
                                        [MERGE_INTERRUPTED] = "<interrupted>"};
    (void)context;
    (void)source;
    buffer_format(&passed, "%s%s", buffer_text(&bytes), marks[cut]);
    buffer_clear(&bytes);
    if (waiting)
        loop_quit();
}

static int set_up(void **state)
{
    static const struct merge_sink sink = {has_room, take};
    (void)state;
    merge_init(&merge, &sink, NULL, HOLD_LIMIT);
    a = a_stderr = (struct merge_source){.merge = &merge, .writer = &a};
    b = (struct merge_source){.merge = &merge, .writer = &b};
    room = true;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    struct merge_source *const sources[] = {&a, &a_stderr, &b, NULL};
    for (struct merge_source *const *source = sources; *source; source++) {
        buffer_clear(&(*source)->held);
        loop_destroy(&(*source)->delay);
    }
    loop_destroy(&merge.cut_timer);
    buffer_clear(&passed);
    return 0;
}

static void offer(struct merge_source *source, const char *text)
{
    buffer_add(&source->held, text, strlen(text));
    merge_offer(source, strlen(text));
}

/* Checks what has passed since the last check. */
#define assert_passed(text) (assert_string_equal(buffer_text(&passed), text), buffer_clear(&passed))

static void give_up(void *context)
{
    (void)context;
    loop_quit();
}

static void wait_for_output(void)
{
    struct watch *deadline = loop_timer(give_up, NULL);
    loop_start_after(deadline, LONGEST_WAIT);
    waiting = true;
    loop_run();
    waiting = false;
    loop_destroy(&deadline);
}

static void whole_lines_pass_and_half_lines_wait(void **state)
{
    (void)state;
    offer(&a, "one\ntw");
    offer(&b, "three\n");
    assert_passed("one\nthree\n");
    offer(&a, "o\n");
    assert_passed("two\n");
    assert_true(merge_is_empty(&merge));
}

static void a_prompt_passes_after_a_moment(void **state)
{
    (void)state;
    offer(&a, "name? ");
    assert_passed("");
    wait_for_output();
    assert_passed("name? ");
}

static void a_long_line_passes_and_others_wait_for_its_end(void **state)
{
    (void)state;
    offer(&a, "0123456789abcdef");
    offer(&b, "other\n");
    offer(&a, "g");
    assert_passed("0123456789abcdefg");
    assert_false(merge_is_empty(&merge));
    offer(&a, "\n");
    assert_passed("\nother\n");
}

static void a_process_does_not_wait_for_itself(void **state)
{
    (void)state;
    offer(&a, "0123456789abcdef");
    offer(&a_stderr, "error\n");
    assert_passed("0123456789abcdeferror\n");
}

static void a_progress_bar_is_interrupted_for_those_who_wait(void **state)
{
    (void)state;
    offer(&a, "\r[=====>        ]");
    offer(&b, "other\n");
    assert_passed("\r[=====>        ]");
    wait_for_output();
    assert_passed("<interrupted>other\n");
}

static void a_stream_that_ends_in_mid_line_keeps_nobody_waiting(void **state)
{
    (void)state;
    offer(&a, "half");
    merge_cut(&a, MERGE_ENDED);
    offer(&b, "other\n");
    assert_passed("half<ended>other\n");
    merge_cut(&b, MERGE_ENDED);
    assert_passed("");
}

static void a_line_is_cut_only_beyond_the_longest(void **state)
{
    (void)state;
    memset(buffer_reserve(&a.held, MERGE_LONGEST_LINE), 'x', MERGE_LONGEST_LINE);
    buffer_commit(&a.held, MERGE_LONGEST_LINE);
    merge_offer(&a, MERGE_LONGEST_LINE);
    offer(&b, "other\n");
    assert_int_equal(passed.length, MERGE_LONGEST_LINE);
    buffer_clear(&passed);
    offer(&a, "y");
    assert_passed("y<too long>other\n");
}

static void a_full_sink_gets_nothing_and_then_all_in_order(void **state)
{
    (void)state;
    room = false;
    offer(&b, "first\n");
    offer(&a, "second\n");
    assert_passed("");
    room = true;
    merge_resume(&merge);
    assert_passed("first\nsecond\n");
}

static void a_slow_reader_does_not_count_against_an_unfinished_line(void **state)
{
    (void)state;
    offer(&a, "0123456789abcdef");
    offer(&b, "other\n");
    assert_true(loop_is_started(merge.cut_timer));
    room = false;
    merge_resume(&merge);
    assert_false(loop_is_started(merge.cut_timer));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(whole_lines_pass_and_half_lines_wait),
        TEST(a_prompt_passes_after_a_moment),
        TEST(a_long_line_passes_and_others_wait_for_its_end),
        TEST(a_process_does_not_wait_for_itself),
        TEST(a_progress_bar_is_interrupted_for_those_who_wait),
        TEST(a_stream_that_ends_in_mid_line_keeps_nobody_waiting),
        TEST(a_line_is_cut_only_beyond_the_longest),
        TEST(a_full_sink_gets_nothing_and_then_all_in_order),
        TEST(a_slow_reader_does_not_count_against_an_unfinished_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
