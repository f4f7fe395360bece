/* The report as data. */
#include "launcher/report/report_json.h"

#include "launcher/check/drift.h"
#include "launcher/console/escape.h"
#include "launcher/starter/starter.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SCHEMA = 1 };

/* Open from the start, in case it is a pipe that can be opened only once. */
static FILE *file;

json_t *report_json_text(const char *text)
{
    if (!text)
        return json_null();
    char *valid = escape_for_json(text);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

json_t *report_json_list(const struct list *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, report_json_text(list->items[i]));
    return array;
}

static json_t *describe_paragraph(const struct paragraph *paragraph)
{
    const struct finding *finding = paragraph->finding;
    json_t *ranks = json_array();
    for (size_t i = 0; i < paragraph->rank_count; i++)
        json_array_append_new(ranks, json_integer(paragraph->ranks[i]));
    json_t *details = json_array();
    for (size_t i = 0; i + 1 < finding->details.count; i += 2)
        json_array_append_new(
            details, json_pack("{s:o, s:o}", "label", report_json_text(finding->details.items[i]),
                               "text", report_json_text(finding->details.items[i + 1])));
    return json_pack("{s:o, s:o, s:i, s:o, s:o, s:o, s:o, s:o, s:o}", "nodes",
                     report_json_list(&paragraph->nodes), "ranks", ranks, "world",
                     (int)paragraph->world, "stage", report_json_text(finding->stage), "kind",
                     report_json_text(finding->kind), "subject", report_json_text(finding->subject),
                     "message", report_json_text(finding->message), "evidence",
                     report_json_text(finding->evidence), "details", details);
}

static json_t *describe_findings(const struct report *report, enum report_part part)
{
    struct paragraphs paragraphs = report_group(report, part);
    json_t *array = json_array();
    for (size_t i = 0; i < paragraphs.count; i++)
        json_array_append_new(array, describe_paragraph(&paragraphs.each[i]));
    report_clear_paragraphs(&paragraphs);
    return array;
}

static json_t *describe_node(const struct node *node)
{
    json_t *fallbacks = json_array();
    for (const struct finding *reason = node->fallbacks; reason; reason = reason->next)
        json_array_append_new(fallbacks,
                              json_pack("{s:o, s:o}", "transport", report_json_text(reason->stage),
                                        "reason", report_json_text(reason->message)));
    const bool reached = node->ready_at > 0;
    json_t *object =
        json_pack("{s:o, s:s, s:b, s:o, s:o, s:o}", "name", report_json_text(node->host->name),
                  "launcher", node->starter->name, "reached", reached, "start_seconds",
                  reached ? json_real(node->ready_at - node->started_at) : json_null(), "transport",
                  report_json_text(node_transport_name(node)), "fallbacks", fallbacks);
    check_describe_node(node, object);
    return object;
}

static int fail(const struct job *job, struct error *error)
{
    return error_set(error, "cannot write the report to %s: %s", job->options.report_json,
                     strerror(errno));
}

int report_json_prepare(const struct job *job, struct error *error)
{
    if (job->options.report_json && !file && !(file = fopen(job->options.report_json, "we")))
        return fail(job, error);
    return 0;
}

int report_json_write(const struct job *job, struct error *error)
{
    if (report_json_prepare(job, error) < 0)
        return -1;
    if (!file)
        return 0;
    json_t *nodes = json_array();
    for (uint32_t i = 0; i < job->node_count; i++)
        if (job->nodes[i].state != NODE_UNUSED)
            json_array_append_new(nodes, describe_node(&job->nodes[i]));
    json_t *report = json_pack("{s:i, s:i, s:o, s:o, s:o, s:o, s:o}", "schema", SCHEMA,
                               "exit_status", report_status(&job->report), "failures",
                               describe_findings(&job->report, REPORT_FAILURES), "aftermath",
                               describe_findings(&job->report, REPORT_AFTERMATH), "warnings",
                               describe_findings(&job->report, REPORT_WARNINGS), "nodes", nodes,
                               "drift", drift_describe());
    const bool written = json_dumpf(report, file, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) == 0 &&
                         fputc('\n', file) != EOF;
    json_decref(report);
    return fclose(file) == 0 && written ? 0 : fail(job, error);
}
