/* Which account of a failure is kept, and which failure is the cause. */
#include "common/memory.h"
#include "launcher/report/blame.h"
#include "protocol/timeouts.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static struct finding *account_of(enum finding_kind kind, const char *message)
{
    return finding_create(STAGE_DAEMON, kind, "", "%s", message);
}

static void the_better_account_is_kept(void **state)
{
    (void)state;
    /* By the account that came first, then by the one that came second. */
    static const char *const kept[][3] = {
        [ACCOUNT_GUESS] = {"first", "second", "second"},
        [ACCOUNT_STARTER] = {"first", "second", "second"},
        [ACCOUNT_CERTAIN] = {"first", "first", "first"},
    };
    for (enum account first = 0; first <= ACCOUNT_CERTAIN; first++) {
        for (enum account second = 0; second <= ACCOUNT_CERTAIN; second++) {
            struct report_entry entry = {.findings = account_of(FINDING_DAEMON_FAILED, "first"),
                                         .account = first};
            blame_revise(&entry, account_of(FINDING_DAEMON_KILLED, "second"), second);
            assert_string_equal(entry.findings->message, kept[first][second]);
            assert_int_equal(entry.account, first > second ? first : second);
            finding_destroy(entry.findings);
        }
    }
}

static void a_keeper_that_only_lost_the_link_adds_its_view(void **state)
{
    (void)state;
    struct report_entry entry = {.findings = account_of(FINDING_NODE_SILENT, "ours")};
    blame_revise(&entry, account_of(FINDING_LINK_LOST, "theirs"), ACCOUNT_CERTAIN);
    blame_revise(&entry, account_of(FINDING_DAEMON_FAILED, "srun's"), ACCOUNT_STARTER);
    assert_string_equal(entry.findings->message, "ours");
    assert_string_equal(finding_find_detail(entry.findings, DETAIL_ITS_VIEW)->text, "theirs");
    finding_destroy(entry.findings);
}

/* One piece of news. A rank's is from between MPI_Init and MPI_Finalize. */
struct news {
    const char *node;
    enum finding_kind kind;
    int status;
    enum origin origin;
};

static const struct news exits = {"culprit", FINDING_EXIT, 7, ORIGIN_UNKNOWN};
static const struct news is_killed = {"culprit", FINDING_SIGNAL, 137, ORIGIN_UNKNOWN};
static const struct news crashes = {"culprit", FINDING_SIGNAL, 139, ORIGIN_PROGRAM};
static const struct news aborts = {"culprit", FINDING_ABORT, 9, ORIGIN_PROGRAM};
static const struct news cannot_load = {"culprit", FINDING_LIBRARY_NOT_FOUND, 127, ORIGIN_UNKNOWN};
static const struct news is_lost = {"culprit", FINDING_LINK_LOST, 125, ORIGIN_UNKNOWN};
static const struct news crashes_silently = {"culprit", FINDING_SIGNAL, 139, ORIGIN_UNKNOWN};

static const struct news peer_gives_up = {"a", FINDING_ABORT, 14, ORIGIN_LIBRARY};
static const struct news peer_exits = {"b", FINDING_EXIT, 15, ORIGIN_LIBRARY};
static const struct news peer_loses_pipe = {"c", FINDING_SIGNAL, 141, ORIGIN_UNKNOWN};
static const struct news peer_crashes_in_mpi = {"d", FINDING_SIGNAL, 139, ORIGIN_LIBRARY};
static const struct news peer_crashes_silently = {"e", FINDING_SIGNAL, 139, ORIGIN_UNKNOWN};

static const struct news interrupt = {NULL, FINDING_INTERRUPTED, 143, ORIGIN_UNKNOWN};
static const struct news time_limit = {NULL, FINDING_TIME_LIMIT, 124, ORIGIN_UNKNOWN};

static void add(struct report *report, const struct news *news, double at)
{
    struct finding *finding = finding_create(STAGE_RUN, news->kind, "", "%s %d",
                                             finding_kind_name(news->kind), news->status);
    finding->status = news->status;
    const bool is_doomed = blame_status(report) != 0;
    struct report_entry *entry = report_add(report, news->node, finding);
    entry->at = at;
    entry->origin = news->origin;
    entry->links_mpi = true;
    entry->was_in_mpi = news->node && news->kind != FINDING_LINK_LOST;
    entry->may_be_effect = entry->was_in_mpi && is_doomed;
}

/* Clears the report. `blamed` has the nodes of the failures, the cause first; "-" is no node. */
static void assert_outcome(struct report *report, int status, const char *blamed)
{
    struct paragraphs failures = report_group(report, REPORT_FAILURES);
    struct buffer names = {0};
    for (size_t i = 0; i < failures.count; i++) {
        char *nodes = list_join(&failures.each[i].nodes, ",");
        buffer_format(&names, "%s%s", i ? " " : "", *nodes ? nodes : "-");
        free(nodes);
    }
    assert_string_equal(buffer_text(&names), blamed);
    assert_int_equal(blame_status(report), status);
    buffer_clear(&names);
    report_clear_paragraphs(&failures);
    report_clear(report);
}

/* The first piece of news is the cause, in whatever order they all arrive, `gap` seconds apart. */
static void assert_every_order(const struct news *const *all, size_t count, double gap)
{
    size_t orders = 1;
    for (size_t i = 2; i <= count; i++)
        orders *= i;
    for (size_t order = 0; order < orders; order++) {
        const struct news *left[8];
        memcpy(left, all, count * sizeof(struct news *));
        struct report report = {0};
        for (size_t n = count, digits = order; n > 0; digits /= n--) {
            add(&report, left[digits % n], (double)(count - n) * gap);
            left[digits % n] = left[n - 1];
        }
        assert_outcome(&report, all[0]->status, all[0]->node ? all[0]->node : "-");
    }
}

static void the_culprit_alone_is_blamed_in_every_order(void **state)
{
    (void)state;
    const struct news *const culprits[] = {&exits,  &is_killed,   &crashes,
                                           &aborts, &cannot_load, &is_lost};
    for (size_t i = 0; i < COUNT_OF(culprits); i++) {
        const struct news *const all[] = {culprits[i],          &peer_gives_up,
                                          &peer_exits,          &peer_loses_pipe,
                                          &peer_crashes_in_mpi, &peer_crashes_silently};
        assert_every_order(all, COUNT_OF(all) - 1, SETTLE_TIME / 5);
        /* A rank that aborts is held, so no peer crashes because of it. */
        if (culprits[i] != &aborts)
            assert_every_order(all, COUNT_OF(all), REORDER_TIME / 6);
    }
    const struct news *const all[] = {&crashes_silently, &peer_gives_up, &peer_exits,
                                      &peer_loses_pipe, &peer_crashes_in_mpi};
    assert_every_order(all, COUNT_OF(all), SETTLE_TIME / 5);
}

static void an_ending_from_outside_blames_no_node_in_every_order(void **state)
{
    (void)state;
    const struct news *all[] = {&interrupt, &is_lost, &is_killed, &exits, &peer_gives_up};
    assert_every_order(all, COUNT_OF(all), SETTLE_TIME / 5);
    all[0] = &time_limit;
    assert_every_order(all, COUNT_OF(all), SETTLE_TIME / 5);
}

static void assert_pair(const struct news *first, double gap, const struct news *second, int status,
                        const char *blamed)
{
    struct report report = {0};
    add(&report, first, 0);
    add(&report, second, gap);
    assert_outcome(&report, status, blamed);
}

static void an_earlier_failure_keeps_its_place_and_status(void **state)
{
    (void)state;
    assert_pair(&exits, SETTLE_TIME + 0.1, &interrupt, 7, "culprit -");
    assert_pair(&peer_gives_up, SETTLE_TIME + 0.1, &is_killed, 14, "a culprit");
    assert_pair(&peer_crashes_silently, REORDER_TIME * 2, &exits, 139, "e");
}

static void a_program_that_reacts_to_a_killed_peer_is_not_blamed(void **state)
{
    (void)state;
    const struct news reacts = {"a", FINDING_ABORT, 1, ORIGIN_PROGRAM};
    const struct news *const all[] = {&is_killed, &reacts, &peer_gives_up,
                                      &(struct news){"b", FINDING_EXIT, 1, ORIGIN_UNKNOWN},
                                      &(struct news){"c", FINDING_SIGNAL, 134, ORIGIN_PROGRAM}};
    assert_every_order(all, COUNT_OF(all), REORDER_TIME / 5);
    assert_pair(&reacts, REORDER_TIME * 2, &is_killed, 1, "a culprit");
    assert_pair(&crashes_silently, 0.01, &reacts, 139, "culprit");
}

static void a_broken_pipe_outweighs_a_library_that_gave_up(void **state)
{
    (void)state;
    const struct news *const all[] = {&peer_loses_pipe, &peer_gives_up, &peer_exits};
    assert_every_order(all, COUNT_OF(all), SETTLE_TIME / 5);
}

static void of_equal_weights_the_earliest_wins(void **state)
{
    (void)state;
    assert_pair(&is_killed, 0.01, &is_lost, 137, "culprit culprit");
    assert_pair(&peer_gives_up, 0.01, &peer_exits, 14, "a");
    assert_pair(&crashes_silently, 0.01, &peer_crashes_silently, 139, "culprit");
}

static void ranks_with_the_same_fault_are_all_blamed(void **state)
{
    (void)state;
    assert_pair(&crashes, 0.01, &(struct news){"e", FINDING_SIGNAL, 139, ORIGIN_PROGRAM}, 139,
                "culprit,e");
    assert_pair(&aborts, 0.01, &(struct news){"e", FINDING_ABORT, 9, ORIGIN_PROGRAM}, 9,
                "culprit,e");
    assert_pair(&cannot_load, 0.01, &interrupt, 143, "- culprit");
    struct report report = {0};
    add(&report, &crashes_silently, 0);
    add(&report, &peer_crashes_silently, 0.01);
    add(&report, &crashes_silently, 0.02);
    assert_outcome(&report, 139, "culprit,e");
}

static void the_network_is_suspected_only_if_nothing_else_explains_the_library(void **state)
{
    (void)state;
    struct report report = {0};
    add(&report, &(struct news){"a", FINDING_SINGLETONS, 0, ORIGIN_LIBRARY}, 0);
    assert_false(blame_suspects_network(&report));
    add(&report, &peer_gives_up, 5);
    assert_true(blame_suspects_network(&report));
    add(&report, &exits, 6);
    assert_false(blame_suspects_network(&report));
    assert_outcome(&report, 7, "culprit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_better_account_is_kept),
        cmocka_unit_test(a_keeper_that_only_lost_the_link_adds_its_view),
        cmocka_unit_test(the_culprit_alone_is_blamed_in_every_order),
        cmocka_unit_test(an_ending_from_outside_blames_no_node_in_every_order),
        cmocka_unit_test(an_earlier_failure_keeps_its_place_and_status),
        cmocka_unit_test(a_program_that_reacts_to_a_killed_peer_is_not_blamed),
        cmocka_unit_test(a_broken_pipe_outweighs_a_library_that_gave_up),
        cmocka_unit_test(of_equal_weights_the_earliest_wins),
        cmocka_unit_test(ranks_with_the_same_fault_are_all_blamed),
        cmocka_unit_test(the_network_is_suspected_only_if_nothing_else_explains_the_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
