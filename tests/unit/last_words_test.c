/* Reading a failed rank's stderr: backtraces, fatal errors, help texts and the reason. */
#include "common/text.h"
#include "diagnose/backtrace.h"
#include "diagnose/help_text.h"
#include "diagnose/last_words.h"
#include "diagnose/python.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define RULE "--------------------------------------------------------------------------\n"
#define OPEN_MPI_ERROR                                                                             \
    "[n2:1] *** An error occurred in MPI_Send\n[n2:1] *** MPI_ERR_COUNT: invalid count\n"          \
    "[n2:1] ***    and potentially your MPI job)\n"

static void frames_are_read_in_every_form(void **state)
{
    (void)state;
    struct printed_backtrace backtrace = backtrace_parse("==== backtrace (tid:  7) ====\n"
                                                         "[n2:1] [ 0] /a b/l.so(f+0x12)[0x7f12]\n"
                                                         "10  ./app() [0x401264]\n"
                                                         " 2 0x0000000000001264 g()  /s/a.c:12\n"
                                                         "#3  0x55 in h_\n\tat /s/b.f90:8\n");
    assert_int_equal(backtrace.count, 4);
    assert_string_equal(backtrace.frames[0].object, "/a b/l.so");
    assert_string_equal(backtrace.frames[0].symbol, "f");
    assert_int_equal(backtrace.frames[0].offset, 0x12);
    assert_string_equal(backtrace.frames[1].object, "./app");
    assert_false(backtrace.frames[1].has_offset);
    assert_int_equal(backtrace.frames[1].address, 0x401264);
    assert_string_equal(backtrace.frames[2].file, "a.c");
    assert_string_equal(backtrace.frames[3].symbol, "h_");
    assert_int_equal(backtrace.frames[3].line, 8);
    backtrace_clear(&backtrace);
}

static void a_backtrace_that_much_has_followed_is_not_the_last_one(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_format(&text, "Backtrace for this error:\n#0  0x55 in h_\n");
    for (int i = 0; i < 20; i++)
        buffer_format(&text, "step %d\n", i);
    assert_int_equal(backtrace_parse(text.bytes).count, 0);
    buffer_clear(&text);
}

static void expect_error(const char *text, const char *expected)
{
    char *error = last_words_fatal_error(text);
    assert_string_equal(error ? error : "none", expected);
    free(error);
}

static void a_fatal_error_is_told_by_its_call(void **state)
{
    (void)state;
    expect_error(OPEN_MPI_ERROR, "MPI_Send failed: invalid count");
    expect_error("*** An error occurred in MPI_Init\n", "MPI_Init failed");
    expect_error("*** An error occurred in Socket closed\n",
                 "the MPI library failed: socket closed");
    expect_error("Abort(1): Fatal error in PMPI_Bcast: Other MPI error, error stack:\n",
                 "MPI_Bcast failed: other MPI error");
    expect_error("Fatal error in solver: no mesh\n", "none");
    expect_error(OPEN_MPI_ERROR "MPI_ABORT was invoked on rank 2\n", "none");
}

static void the_reason_is_quoted_though_much_has_followed(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_format(&text, "old\nAt line 5\nFortran runtime error: no file\n");
    for (int i = 0; i < 20; i++)
        buffer_format(&text, "cleanup %d\n", i);
    struct finding *finding = finding_create(STAGE_RUN, FINDING_EXIT, "", "failed");
    last_words_quote(finding, text.bytes, 0);
    assert_true(text_starts(finding->evidence, "At line 5\nFortran runtime error: no file\n"));
    assert_true(text_ends(finding->evidence, "cleanup 19"));
    finding_destroy(finding);
    buffer_clear(&text);
}

static size_t help_length(const char *text)
{
    return help_text_find(text, strlen(text)).length;
}

static void only_a_whole_text_in_open_mpi_s_words_is_help(void **state)
{
    (void)state;
    static const char help[] = RULE "Open MPI has found\nno network.\n" RULE;
    assert_int_equal(
        help_length("before\n" RULE "Open MPI has found\nno network.\n" RULE "after\n"),
        strlen(help));
    assert_int_equal(help_length(OPEN_MPI_ERROR "after\n"), strlen(OPEN_MPI_ERROR));
    assert_int_equal(help_length(RULE "Open MPI has found\nno network.\n"), 0);
    assert_int_equal(help_length(RULE "residual 1\nstep 2\n" RULE), 0);
}

static void expect_exception(const char *text, const char *exception, uint32_t line)
{
    struct python_traceback traceback = python_traceback_parse(text);
    assert_string_equal(traceback.exception, exception);
    assert_int_equal(traceback.line, line);
    python_traceback_clear(&traceback);
}

#define TOP_FRAME "  File \"/a.py\", line 2, in <module>\n"

static void a_python_exception_is_quoted_from_its_first_line(void **state)
{
    (void)state;
    expect_exception(PYTHON_HEADING
                     "\n" TOP_FRAME "OSError: first\n\nDuring handling:\n\n" PYTHON_HEADING
                     "\n  File \"/a.py\", line 7, in f\n    g()\nValueError: bad\n  and more\n",
                     "ValueError: bad\n  and more", 0);
    expect_exception("[1]: " PYTHON_HEADING "\n[1]: " TOP_FRAME "[1]: KeyError: 2\n", "KeyError: 2",
                     2);
    expect_exception("  + Exception Group " PYTHON_HEADING "\n"
                     "  | " TOP_FRAME "  | ExceptionGroup: g (2 sub-exceptions)\n"
                     "  +-+---------------- 1 ----------------\n"
                     "    | ValueError: 1\n"
                     "    +---------------- 2 ----------------\n"
                     "    | " PYTHON_HEADING "\n"
                     "    |   File \"/a.py\", line 7, in f\n"
                     "    | KeyError: 2\n"
                     "    +------------------------------------\n",
                     "ExceptionGroup: g (2 sub-exceptions)\nValueError: 1\nKeyError: 2", 2);
}

static void a_python_line_is_unguarded_only_beyond_doubt(void **state)
{
    (void)state;
    assert_true(python_line_is_unguarded("try:\n  a()\nexcept E:\n  pass\nb()\n", 5));
    assert_true(python_line_is_unguarded("if a:\n\n  for b in c:\n    d()\n    e()\n", 5));
    assert_false(python_line_is_unguarded("try:\n# note\n\n  if a:\n    b()\n", 5));
    assert_false(python_line_is_unguarded("if a:\n  with b:\n    c()\n", 3));
    assert_false(python_line_is_unguarded("try: a()\n", 1));
    assert_false(python_line_is_unguarded("try:\n  a = '''\ntext'''\n  b()\n", 4));
    assert_false(python_line_is_unguarded("a()\n", 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_read_in_every_form),
        cmocka_unit_test(a_backtrace_that_much_has_followed_is_not_the_last_one),
        cmocka_unit_test(a_fatal_error_is_told_by_its_call),
        cmocka_unit_test(the_reason_is_quoted_though_much_has_followed),
        cmocka_unit_test(only_a_whole_text_in_open_mpi_s_words_is_help),
        cmocka_unit_test(a_python_exception_is_quoted_from_its_first_line),
        cmocka_unit_test(a_python_line_is_unguarded_only_beyond_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
