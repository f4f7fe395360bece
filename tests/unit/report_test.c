/* Grouping findings, and the report as text and as JSON. */
#include "launcher/report/report_json.h"
#include "launcher/report/report_text.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define RULE "----------------------------------------------------------------------\n"

static struct finding *add(struct report *report, const char *node, int64_t rank,
                           enum finding_kind kind, const char *evidence)
{
    struct finding *finding = finding_create(STAGE_PROGRAM, kind, "libx.so", "it went wrong");
    finding_quote(finding, evidence);
    report_add(report, node, finding)->rank = rank;
    return finding;
}

static void assert_text(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}

static void equal_findings_share_a_paragraph_with_the_remedy_last(void **state)
{
    (void)state;
    struct report report = {0};
    static const char *const nodes[] = {"n3", "n1", "n2"};
    for (int i = 0; i < 3; i++) {
        struct finding *finding =
            add(&report, nodes[i], 2 - i, FINDING_LIBRARY_NOT_FOUND, "no\033[m");
        finding_detail(finding, DETAIL_TRY, "again");
        finding_detail(finding, DETAIL_ABSENT_DIRECTORY, "/hidden");
        finding_detail(finding, DETAIL_NEEDED_BY, "./app");
    }
    const struct summary summary = {
        .program = "./app", .node_count = 4, .rank_count = 4, .ranks_stopped = 1};
    assert_text(report_text_final(&report, &summary),
                RULE "minirun: ./app did not start on 3 of 4 nodes\n\n"
                     "n[1-3], ranks 0-2: it went wrong\n"
                     "  needed by   ./app\n"
                     "  n3 said     no\\x1b[m\n"
                     "  try         again\n\n"
                     "minirun stopped the other rank.\n");
    report_clear(&report);
}

static size_t count_paragraphs(enum finding_kind kind, const char *one, const char *other)
{
    struct report report = {0};
    add(&report, "n1", 0, kind, one);
    add(&report, "n2", 1, kind, other);
    struct paragraphs paragraphs = report_group(&report, REPORT_FAILURES);
    const size_t count = paragraphs.count;
    report_clear_paragraphs(&paragraphs);
    report_clear(&report);
    return count;
}

static void evidence_parts_only_the_kinds_that_it_explains(void **state)
{
    (void)state;
    assert_int_equal(count_paragraphs(FINDING_EXIT, "no input", "bad mesh"), 2);
    assert_int_equal(count_paragraphs(FINDING_EXIT, "n1 [41] no input", "n2 [77] no input"), 1);
    assert_int_equal(count_paragraphs(FINDING_SIGNAL, "no input", "bad mesh"), 1);
}

static void a_warning_is_told_once_and_hides_no_failure_behind_it(void **state)
{
    (void)state;
    struct report report = {0};
    finding_as_warning(add(&report, "n1", REPORT_NO_RANK, FINDING_DRIFT, ""));
    assert_text(report_text_warnings(&report), "minirun: n1: it went wrong\n");
    assert_text(report_text_warnings(&report), "");
    assert_text(report_text_final(&report, &(struct summary){0}), "");

    struct finding *warning =
        finding_as_warning(add(&report, NULL, REPORT_NO_RANK, FINDING_DRIFT, ""));
    warning->next = finding_create(STAGE_RUN, FINDING_EXIT, "", "it failed");
    free(report_text_warnings(&report));
    char *text = report_text_final(&report, &(struct summary){0});
    assert_non_null(strstr(text, "minirun: it failed\n"));
    free(text);
    report_clear(&report);
}

static void the_json_has_names_for_types_and_valid_text(void **state)
{
    (void)state;
    struct report report = {0};
    struct finding *finding = add(&report, "n1", 3, FINDING_LIBRARY_TOO_OLD, "\xff");
    finding_detail(finding, DETAIL_ABSENT_DIRECTORY, "/hidden");
    finding_detail(finding, DETAIL_TRY, "again");
    json_t *json = report_json(&report);
    assert_text(json_dumps(json, JSON_COMPACT),
                "{\"schema\":1,\"exit_status\":125,\"failures\":[{\"nodes\":[\"n1\"],\"ranks\":[3],"
                "\"world\":0,\"stage\":\"program\",\"kind\":\"library-too-old\","
                "\"subject\":\"libx.so\",\"message\":\"it went wrong\",\"evidence\":\"\\\\xff\","
                "\"details\":[{\"label\":\"try\",\"text\":\"again\"}]}],"
                "\"aftermath\":[],\"warnings\":[],\"stacks\":[]}");
    json_decref(json);
    report_clear(&report);
}

static void add_stack(struct stack_set *set, const char *node, uint32_t rank,
                      enum process_state state, const char *call, struct frame frame)
{
    struct message_stack entry = {.id.rank = rank,
                                  .exception = "",
                                  .stack = {.pid = 100 + (pid_t)rank,
                                            .state = state,
                                            .program = strdup("app"),
                                            .mpi_library = strdup("/libmpi.so"),
                                            .kernel_function = strdup("nfs_wait"),
                                            .call = strdup(call)}};
    if (frame.object)
        stack_add_frame(&entry.stack, &frame);
    stack_set_add(set, node, &entry);
}

static void equal_stacks_merge_and_the_odd_ones_come_first(void **state)
{
    (void)state;
    struct stack_set set = {0};
    const struct frame sum = {"sum", "a.c", 5, "/tmp/one/app", 16, false};
    add_stack(&set, "n2", 2, PROCESS_RUNNING, "MPI_Allreduce", sum);
    add_stack(&set, "n1", 0, PROCESS_SLEEPING, "MPI_Allreduce",
              (struct frame){"sum", "a.c", 5, "/tmp/other/app", 20, false});
    add_stack(&set, "n1", 1, PROCESS_RUNNING, "MPI_Allreduce",
              (struct frame){"sum", "a.c", 6, "./app", 24, false});
    add_stack(&set, "n2", 3, PROCESS_SLEEPING, "",
              (struct frame){.object = "./a\n\033pp", .offset = 255});
    add_stack(&set, "n3", 4, PROCESS_STOPPED, "MPI_Allreduce", sum);
    add_stack(&set, "n3", 5, PROCESS_UNINTERRUPTIBLE, "", (struct frame){0});
    assert_text(report_text_stacks(&set),
                "minirun: where the ranks are now\n\n"
                "n3, rank 5: is in uninterruptible sleep (pid 105, in the kernel's nfs_wait)\n\n"
                "n3, rank 4: is stopped in MPI_Allreduce (pid 104)\n"
                "  sum  a.c:5\n\n"
                "n2, rank 3: is outside MPI (pid 103, sleeping)\n"
                "  ?  a\\x0a\\x1bpp+0xff\n\n"
                "n1, rank 1: waits in MPI_Allreduce (pid 101, running)\n"
                "  sum  a.c:6\n\n"
                "n[1-2], ranks 0,2: wait in MPI_Allreduce\n"
                "  sum  a.c:5\n");
    stack_set_clear(&set);
}

#define GRID "std::vector<std::vector<double, std::allocator<double> >, pool<double> >"

static void a_long_name_loses_its_template_arguments(void **state)
{
    (void)state;
    struct stack_set set = {0};
    char *const names[] = {"Halo<int>::pull()", "Halo<int>::push(" GRID "&)",
                           "operator<<(log&, " GRID "&)", "sum(std::map<" GRID ", std::le"};
    for (uint32_t i = 0; i < sizeof names / sizeof *names; i++)
        add_stack(&set, "n1", i, PROCESS_RUNNING, "",
                  (struct frame){names[i], "a.h", 5, "app", 8, false});
    char *text = report_text_stacks(&set);
    assert_non_null(strstr(text, "\n  Halo<int>::pull()  a.h:5\n"));
    assert_non_null(strstr(text, "\n  Halo<...>::push(std::vector<...>&)  a.h:5\n"));
    assert_non_null(strstr(text, "\n  operator<<(log&, " GRID "&)  a.h:5\n"));
    assert_non_null(strstr(text, "\n  sum(std::map<...>...  a.h:5\n"));
    free(text);
    stack_set_clear(&set);
}

static void the_largest_group_of_stacks_is_never_left_out(void **state)
{
    (void)state;
    struct report report = {0};
    for (uint32_t rank = 0; rank < 32; rank++)
        add_stack(&report.stacks, "n1", rank, rank == 31 ? PROCESS_RUNNING : PROCESS_SLEEPING,
                  "MPI_Wait",
                  (struct frame){"step", "a.c", rank < 30 ? rank + 1 : 99, "./app", 8, false});
    char *text = report_text_final(&report, &(struct summary){0});
    assert_non_null(strstr(text, "n1, ranks 30-31: wait in MPI_Wait\n  step  a.c:99\n\n11 more"));
    free(text);
    json_t *json = report_json(&report);
    assert_text(
        json_dumps(json_array_get(json_object_get(json, "stacks"), 30), JSON_COMPACT),
        "{\"ranks\":[30,31],\"nodes\":[\"n1\"],\"world\":0,\"state\":\"running\","
        "\"program\":\"app\",\"call\":\"MPI_Wait\",\"frames\":[{\"function\":\"step\","
        "\"file\":\"a.c\",\"line\":99,\"object\":\"./app\",\"offset\":null,\"recursive\":false}]}");
    json_decref(json);
    report_clear(&report);
}

static void every_kind_stage_and_detail_has_its_name(void **state)
{
    (void)state;
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        assert_non_null(finding_kind_name(kind));
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        assert_non_null(finding_stage_name(stage));
    for (enum detail_key key = 0; key < DETAIL_KEY_COUNT; key++)
        assert_true(finding_detail_label(key) || key == DETAIL_ABSENT_DIRECTORY ||
                    key == DETAIL_IS_USUAL);
}

int main(void)
{
    setenv("NO_COLOR", "1", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_findings_share_a_paragraph_with_the_remedy_last),
        cmocka_unit_test(evidence_parts_only_the_kinds_that_it_explains),
        cmocka_unit_test(a_warning_is_told_once_and_hides_no_failure_behind_it),
        cmocka_unit_test(the_json_has_names_for_types_and_valid_text),
        cmocka_unit_test(every_kind_stage_and_detail_has_its_name),
        cmocka_unit_test(equal_stacks_merge_and_the_odd_ones_come_first),
        cmocka_unit_test(a_long_name_loses_its_template_arguments),
        cmocka_unit_test(the_largest_group_of_stacks_is_never_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
