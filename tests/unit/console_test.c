/* The console, with no job and no link. Its output goes to files in a new directory. */
#include "launcher/console/console.h"

#include "common/file.h"
#include "common/memory.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

/* A console lives as long as the process, so each test's is kept. */
static struct fixture {
    struct options options;
    struct console *console;
    uint32_t credit[2]; /* for each node */
    struct finding *failure;
} fixtures[4];

static const struct world world = {
    .size = 3, .node_of = (uint32_t[]){0, 1, 1}, .node_names = {(char *[]){"n1", "n2", NULL}, 2}};

static void on_credit(void *context, uint32_t node, struct message_credit credit)
{
    struct fixture *fixture = context;
    fixture->credit[node] += credit.length;
}

static void on_failed(void *context, struct finding *failure)
{
    struct fixture *fixture = context;
    finding_append(&fixture->failure, failure);
}

static void on_idle(void *context)
{
    (void)context;
}

static struct fixture *open_console(struct options options)
{
    options.pty_rank = START_NO_RANK;
    static const struct console_handlers handlers = {on_credit, on_failed, on_idle};
    static size_t used;
    assert_true(used < COUNT_OF(fixtures));
    struct fixture *fixture = &fixtures[used++];
    fixture->options = options;
    fixture->console = console_create(&fixture->options, 2, &handlers, fixture);
    console_add_world(fixture->console, &world);
    return fixture;
}

static void print(const struct fixture *fixture, uint32_t rank, const char *text)
{
    console_write(
        fixture->console,
        &(struct message_output){.id = {0, rank}, .bytes = {.at = text, .left = strlen(text)}});
}

static void flush(const struct fixture *fixture)
{
    console_wait(fixture->console);
}

static void assert_file(const char *path, const char *expected)
{
    struct buffer text = {0};
    assert_int_equal(file_read(path, 4096, &text), 0);
    assert_string_equal(buffer_text(&text), expected);
    buffer_clear(&text);
}

static void lines_stay_whole_and_labelled_and_earn_credit(void **state)
{
    (void)state;
    const struct fixture *fixture =
        open_console((struct options){.output_files = {"all"}, .label = "%r@%h: "});
    print(fixture, 0, "one ");
    print(fixture, 2, "other\n");
    assert_false(console_is_idle(fixture->console));
    assert_int_equal(fixture->credit[1], 0);
    print(fixture, 0, "line\nnext\n");
    flush(fixture);
    assert_file("all", "0@n1: one line\n0@n1: next\n2@n2: other\n");
    assert_int_equal(fixture->credit[0], strlen("one line\nnext\n"));
    assert_int_equal(fixture->credit[1], strlen("other\n"));
}

static void a_pattern_gives_each_node_its_file(void **state)
{
    (void)state;
    const struct fixture *fixture = open_console((struct options){.output_files = {"by/%h"}});
    print(fixture, 1, "b\n");
    print(fixture, 2, "c\n");
    flush(fixture);
    assert_file("by/n1", "");
    assert_file("by/n2", "b\nc\n");
}

static void a_file_that_cannot_be_written_is_a_failure(void **state)
{
    (void)state;
    const struct fixture *refused = open_console((struct options){.output_files = {"/dev/null/x"}});
    flush(refused);
    assert_non_null(refused->failure);
    assert_int_equal(refused->failure->kind, FINDING_USAGE);
    const struct fixture *fixture = open_console((struct options){.output_files = {"/dev/full"}});
    print(fixture, 0, "a\n");
    flush(fixture);
    assert_non_null(fixture->failure);
    assert_int_equal(fixture->failure->kind, FINDING_OUTPUT_LOST);
}

int main(void)
{
    char directory[] = "/tmp/console_test.XXXXXX";
    if (!mkdtemp(directory) || chdir(directory) < 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_stay_whole_and_labelled_and_earn_credit),
        cmocka_unit_test(a_pattern_gives_each_node_its_file),
        cmocka_unit_test(a_file_that_cannot_be_written_is_a_failure),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    file_remove_tree(directory);
    return failed;
}
