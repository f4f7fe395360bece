/* The end of every run. It adds what launcher/report/ cannot know: the job's nodes and counts. */
#include "launcher/summary.h"

#include <stdlib.h>

#include "common/text.h"
#include "diagnose/exec.h"
#include "launcher/builds.h"
#include "launcher/compare.h"
#include "launcher/report/report_json.h"
#include "launcher/report/report_text.h"
#include "launcher/state/rank_table.h"
#include "launcher/text/escape.h"
#include "launcher/tools/usage.h"

static json_t *describe_node(const struct node *node)
{
    json_t *fallbacks = json_array();
    for (const struct finding *reason = node->fallbacks; reason; reason = reason->next)
        json_array_append_new(fallbacks, json_pack("{s:s, s:o}", "transport",
                                                   finding_stage_name(reason->stage), "reason",
                                                   escape_json_text(reason->message)));
    const bool reached = node->ready_at > 0;
    return json_pack(
        "{s:o, s:s, s:b, s:o, s:o, s:o}", "name", escape_json_text(node->host->name), "launcher",
        finding_stage_name(node->starter->stage), "reached", reached, "start_seconds",
        reached ? json_real(node->ready_at - node->started_at) : json_null(), "transport",
        escape_json_text(node_transport_name(node)), "fallbacks", fallbacks);
}

int summary_open(const struct job *job, struct summary_files *files, struct error *error)
{
    if (!job->options.report_json)
        return 0;
    files->json = console_file_create(job->parts.console, job->options.report_json, "the report");
    while (console_is_creating(job->parts.console))
        loop_turn();
    const char *failure = console_file_failure(files->json);
    return failure && !job->stop_signal ? error_set(error, "%s", failure) : 0;
}

static void write_json(const struct job *job, const struct summary_files *files,
                       const struct check *check)
{
    if (!files->json)
        return;
    json_t *nodes = json_array();
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        if (node->state == NODE_UNUSED)
            continue;
        json_t *object = describe_node(node);
        check_describe_node(check, node->id, object);
        json_array_append_new(nodes, object);
    }
    json_t *report = report_json(&job->report);
    json_object_set_new(report, "nodes", nodes);
    json_object_set_new(report, "drift", check_describe_drift(check));
    json_object_set_new(report, "usage", usage_describe_as_json(job->parts.usage));
    char *text = json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    char *line = text_format("%s\n", text);
    console_file_write(files->json, line);
    console_file_close(files->json);
    free(line);
    free(text);
    json_decref(report);
}

int summary_refuse(struct job *job, struct summary_files *files, const struct error *error)
{
    char *safe = escape_for_terminal(error->text);
    char *text = text_format("minirun: %s\n", safe);
    console_print(job->parts.console, STREAM_STDERR, text);
    free(text);
    free(safe);
    job_note(job, NULL, finding_create(STAGE_USAGE, FINDING_USAGE, "", "%s", error->text));
    trace_close(job->parts.trace);
    write_json(job, files, NULL);
    console_wait(job->parts.console);
    return STATUS_OWN_FAILURE;
}

static struct summary summarise(const struct job *job)
{
    struct summary summary = {.is_check = job->options.mode == MODE_CHECK,
                              .node_count = job->node_count - job->nodes_in[NODE_UNUSED],
                              .ranks_stopped = job->ranks_stopped};
    const struct list *argv = &job->options.apps[0].argv;
    if (job->options.app_count == 1 && argv->count > 0 && !exec_is_wrapper(argv->items[0]))
        summary.program = argv->items[0];
    summary.rank_count = job->ranks_created;
    return summary;
}

/* A loss is noted last, so that it gives the status only to a job that has none. */
static void note_loss(struct job *job, enum finding_kind kind, const char *failure)
{
    if (failure)
        job_note(job, NULL, finding_create(STAGE_REPORT, kind, "", "%s", failure));
}

/* Whatever else can fail is written before the JSON, so that its status is the real one. */
static void finish_output(struct job *job)
{
    console_flush(job->parts.console);
    trace_close(job->parts.trace);
    job_say_warnings(job);
    console_wait(job->parts.console);
    note_loss(job, FINDING_OUTPUT_LOST, trace_failure(job->parts.trace));
}

int summary_tell(struct job *job, struct summary_files *files, const struct check *check)
{
    struct console *console = job->parts.console;
    job_note_plan_warnings(job);
    compare_with_launch_host(job);
    builds_report(job);
    finish_output(job);
    write_json(job, files, check);
    console_wait(console);
    note_loss(job, FINDING_REPORT_LOST, files->json ? console_file_failure(files->json) : NULL);

    const struct summary summary = summarise(job);
    char *text = report_text_final(&job->report, &summary);
    console_print(console, STREAM_STDERR, text);
    text_replace(&text, usage_describe(job->parts.usage));
    console_print(console, STREAM_STDERR, text);
    free(text);
    console_wait(console);
    return blame_status(&job->report);
}
