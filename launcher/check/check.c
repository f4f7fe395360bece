/* --check. All nodes are questioned at once. Their links are then measured one at a time, so that
 * each has the launch host to itself. */
#include "launcher/check/check.h"

#include "common/clock.h"
#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/check/check_table.h"
#include "launcher/check/drift.h"
#include "launcher/check/question.h"
#include "launcher/report/report_json.h"
#include "launcher/starter/starter.h"

#include <stdlib.h>
#include <string.h>

/* A busy moment must not pass for a slow link, so one that seems slow is given more time. */
#define QUICK_ROUND_TRIP 0.005
#define PATIENCE_WITH_SLOW_LINK 0.25

enum { SMALL_PINGS = 3, LARGE_PING_SIZE = 1024 * 1024 };

static struct {
    struct examination *each;
    uint32_t questioned; /* the nodes before this one have answered everything */
    uint32_t measured;
} check;

static void close_question(struct examination *examination)
{
    examination->questions_open--;
    job_advance(examination->node->job);
}

/* MPI libraries keep their sockets and shared memory in these. noexec does not hinder that. */
static void judge_directory(struct examination *examination, const char *key, const char *state_key)
{
    const char *path = environment_get(&examination->facts, key);
    const char *state = environment_get(&examination->facts, state_key);
    if (!path || !state || text_equal(state, "ok") || text_equal(state, "noexec"))
        return;
    examination->has_warnings = true;
    job_note(examination->node->job, examination->node,
             finding_as_warning(finding_create("check", "directory-unusable", path,
                                               "nothing can be stored in %s: %s", path, state)));
}

static void on_facts(void *context, struct unpack *answer)
{
    struct examination *examination = context;
    unpack_list(answer, &examination->facts);
    judge_directory(examination, "tmpdir", "tmpdir_state");
    judge_directory(examination, "shm", "shm_state");
    close_question(examination);
}

static void on_libraries(void *context, struct unpack *answer)
{
    struct examination *examination = context;
    struct node *node = examination->node;
    struct verdict verdict = verdict_unpack(answer);
    drift_add(node, &verdict);
    if (verdict.library_count == 0 && !verdict.findings &&
        node->job->options.sections[0].argv.count)
        verdict.findings = finding_create("program", "check-incomplete", "",
                                          "the program could not be examined in time");
    for (const struct finding *finding = verdict.findings; finding; finding = finding->next) {
        examination->has_warnings |= finding->status == 0;
        if (finding->status != 0 && !examination->fault)
            examination->fault = finding;
    }
    job_note(node->job, node, verdict.findings);
    verdict.findings = NULL;
    verdict_clear(&verdict);
    answer->failed = false; /* an inquiry that ran out of time says nothing */
    close_question(examination);
}

/* With nothing else to look at, the daemon's own libraries show whether the nodes are alike. */
static void ask_about_daemon(struct examination *examination)
{
    const struct job *job = examination->node->job;
    char *keeper = starter_keeper_path(job);
    char *directory = text_directory_name(keeper);
    struct section daemon = {.directory = job->options.sections[0].directory};
    list_adopt(&daemon.argv, text_join_path(directory, "minirund"));
    question_ask(examination->node, INQUIRY_LIBRARIES, &daemon, &(struct list){0}, on_libraries,
                 examination);
    list_clear(&daemon.argv);
    free(directory);
    free(keeper);
}

static void question(struct examination *examination)
{
    struct node *node = examination->node;
    const struct options *options = &node->job->options;
    examination->questions_open = 1;
    link_ask(node->link, MESSAGE_SURVEY, NULL, on_facts, examination);
    /* Where --ship has failed, the same fault would only be found again. */
    for (size_t i = 0; i < options->section_count && !node->failure; i++) {
        const struct section *section = &options->sections[i];
        if (!question_concerns(node, i))
            continue;
        examination->questions_open++;
        if (section->argv.count || options->check_objects.count)
            question_ask(node, INQUIRY_LOAD_WITH_PLUGINS, section, &options->check_objects,
                         on_libraries, examination);
        else
            ask_about_daemon(examination);
    }
}

static void on_ping(void *context, struct unpack *answer);

static void ping(struct examination *examination)
{
    struct buffer body = {0};
    examination->ping_sent_at = clock_now();
    if (examination->pings_answered == 0)
        examination->first_ping_at = examination->ping_sent_at;
    examination->ping_is_large =
        examination->pings_answered >= SMALL_PINGS &&
        (examination->round_trip < QUICK_ROUND_TRIP ||
         examination->ping_sent_at - examination->first_ping_at > PATIENCE_WITH_SLOW_LINK);
    pack_u32(&body, examination->ping_is_large ? LARGE_PING_SIZE : 0);
    link_ask(examination->node->link, MESSAGE_PING, &body, on_ping, examination);
}

/* The quickest ping tells most about the other clock, which was read about halfway through it. */
static void on_ping(void *context, struct unpack *answer)
{
    struct examination *examination = context;
    const double took = clock_now() - examination->ping_sent_at;
    const double their_time = (double)unpack_u64(answer) / 1e6;
    if (examination->ping_is_large) {
        examination->bytes_per_second = LARGE_PING_SIZE / took;
        job_advance(examination->node->job);
        return;
    }
    if (examination->pings_answered++ == 0 || took < examination->round_trip) {
        examination->round_trip = took;
        examination->clock_offset = their_time - (clock_calendar() - took / 2);
    }
    ping(examination);
}

static void begin(struct job *job)
{
    check.each = memory_new(job->node_count, sizeof *check.each);
    for (uint32_t i = 0; i < job->node_count; i++) {
        check.each[i].node = &job->nodes[i];
        if (job->nodes[i].state == NODE_READY)
            question(&check.each[i]);
    }
}

bool check_advance(struct job *job)
{
    if (!check.each)
        begin(job);
    for (; check.questioned < job->node_count; check.questioned++)
        if (job->nodes[check.questioned].state == NODE_READY &&
            check.each[check.questioned].questions_open > 0)
            return false;
    for (; check.measured < job->node_count; check.measured++) {
        struct examination *examination = &check.each[check.measured];
        if (examination->node->state != NODE_READY || examination->bytes_per_second > 0)
            continue;
        if (examination->ping_sent_at == 0)
            ping(examination);
        return false;
    }
    return true;
}

void check_conclude(struct job *job)
{
    if (!check.each || job->stop_signal)
        return;
    drift_conclude(job, check.each);
    check_table_print(job, check.each);
}

const char *check_why_not_rdma(const struct examination *examination)
{
    const struct node *node = examination->node;
    if (!node->link || node->transport == TRANSPORT_RDMA)
        return NULL;
    if (node->fallbacks && text_equal(node->fallbacks->stage, "rdma"))
        return node->fallbacks->message;
    if (node->starter == &starter_local)
        return "it is the launch host";
    if (node->job->options.transport != LINK_AUTO)
        return "--transport rules it out";
    if (!RDMA_IS_BUILT)
        return "minirun was built without it";
    return node->job->orders.transports & 1U << TRANSPORT_RDMA
               ? "the node has no device for it"
               : "the launch host has no device for it";
}

void check_describe_node(const struct node *node, json_t *object)
{
    if (!check.each)
        return;
    const struct examination *examination = &check.each[node->id];
    json_object_set_new(object, "ok", json_boolean(!node->failure && !examination->fault));
    json_object_set_new(object, "why_not_rdma", report_json_text(check_why_not_rdma(examination)));
    for (size_t i = 0; i < examination->facts.count; i++) {
        const char *fact = examination->facts.items[i];
        char *key = text_copy_part(fact, environment_name_length(fact));
        const char *value = strchr(fact, '=') ? strchr(fact, '=') + 1 : "";
        const bool is_number = text_ends(key, "_bytes") || text_equal(key, "cores");
        json_object_set_new(object, key,
                            is_number ? json_integer(strtoll(value, NULL, 10))
                                      : report_json_text(value));
        free(key);
    }
    if (examination->bytes_per_second == 0)
        return;
    json_object_set_new(object, "round_trip_seconds", json_real(examination->round_trip));
    json_object_set_new(object, "bytes_per_second",
                        json_integer((json_int_t)examination->bytes_per_second));
    json_object_set_new(object, "clock_offset_seconds", json_real(examination->clock_offset));
}
