/* Questioning one node for --check: what kind of machine is it, and would each of its programs
 * load there? */
#include "launcher/check/examination.h"

#include "common/environment.h"
#include "common/text.h"
#include "launcher/check/drift.h"
#include "launcher/check/question.h"
#include "launcher/report/report_json.h"
#include "launcher/starter/starter.h"

#include <stdlib.h>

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
    struct verdict verdict = question_read_answer(answer);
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

void examination_start(struct examination *examination)
{
    struct node *node = examination->node;
    const struct options *options = &node->job->options;
    examination->questions_open = 1;
    link_ask(node->link, MESSAGE_SURVEY, NULL, on_facts, examination);
    /* Where --ship has failed, the same fault would only be found again. */
    for (size_t i = 0; i < options->section_count && !node->failure; i++) {
        const struct section *section = &options->sections[i];
        if (!plan_may_run(&node->job->plan, i, node->id))
            continue;
        examination->questions_open++;
        if (section->argv.count || options->check_objects.count)
            question_ask(node, INQUIRY_LOAD_WITH_PLUGINS, section, &options->check_objects,
                         on_libraries, examination);
        else
            ask_about_daemon(examination);
    }
}

const char *examination_why_not_rdma(const struct examination *examination)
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

void examination_describe(const struct examination *examination, json_t *object)
{
    json_object_set_new(object, "ok",
                        json_boolean(!examination->node->failure && !examination->fault));
    json_object_set_new(object, "why_not_rdma",
                        report_json_text(examination_why_not_rdma(examination)));
    for (size_t i = 0; i < examination->facts.count; i++) {
        const char *fact = examination->facts.items[i];
        char *key = text_copy_part(fact, environment_name_length(fact));
        const char *value = text_after(fact, "=") ? text_after(fact, "=") : "";
        const bool is_number = text_ends(key, "_bytes") || text_equal(key, "cores");
        json_object_set_new(object, key,
                            is_number ? json_integer(strtoll(value, NULL, 10))
                                      : report_json_text(value));
        free(key);
    }
    const struct gauge *gauge = &examination->gauge;
    if (gauge->state != GAUGE_DONE)
        return;
    json_object_set_new(object, "round_trip_seconds", json_real(gauge->round_trip));
    json_object_set_new(object, "bytes_per_second",
                        json_integer((json_int_t)gauge->bytes_per_second));
    json_object_set_new(object, "clock_offset_seconds", json_real(gauge->clock_offset));
}
