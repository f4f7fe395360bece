/* The report as data. */
#include "launcher/report/report_json.h"

#include "common/memory.h"
#include "launcher/report/blame.h"
#include "launcher/report/stack_words.h"
#include "launcher/text/escape.h"

#include <stdlib.h>

enum { SCHEMA = 1 };

static json_t *describe_paragraph(const struct paragraph *paragraph)
{
    const struct finding *finding = paragraph->finding;
    json_t *ranks = json_array();
    for (size_t i = 0; i < paragraph->rank_count; i++)
        json_array_append_new(ranks, json_integer(paragraph->ranks[i]));
    json_t *details = json_array();
    for (size_t i = 0; i < finding->detail_count; i++) {
        char *label = report_label(finding->details[i].key);
        if (label)
            json_array_append_new(details,
                                  json_pack("{s:o, s:o}", "label", escape_json_text(label), "text",
                                            escape_json_text(finding->details[i].text)));
        free(label);
    }
    return json_pack(
        "{s:o, s:o, s:i, s:o, s:o, s:o, s:o, s:o, s:o}", "nodes",
        escape_json_list(&paragraph->nodes), "ranks", ranks, "world", (int)paragraph->world,
        "stage", escape_json_text(finding_stage_name(finding->stage)), "kind",
        escape_json_text(finding_kind_name(finding->kind)), "subject",
        escape_json_text(finding->subject), "message", escape_json_text(finding->message),
        "evidence", escape_json_text(finding->evidence), "details", details);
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

static void add_stacks(json_t *array, const struct stack_set *stacks)
{
    struct stack_groups groups = stack_set_merge(stacks);
    for (size_t i = 0; i < groups.count; i++)
        json_array_append_new(array, stack_words_json(&groups.each[i]));
    stack_set_clear_groups(&groups);
}

/* Those of the ranks that are blamed, and then those that were taken of running ranks. */
static json_t *describe_stacks(const struct report *report)
{
    const struct blame blame = blame_find_cause(report);
    struct stack_set failed = {.each = memory_new(report->count, sizeof *failed.each)};
    for (size_t i = 0; i < report->count; i++) {
        const struct report_entry *entry = report->entries[i];
        if (stack_is_known(&entry->stack) && !blame_is_aftermath(entry, &blame))
            failed.each[failed.count++] = (struct rank_stack){
                entry->node, {entry->world, (uint32_t)entry->rank}, .stack = entry->stack};
    }
    json_t *array = json_array();
    add_stacks(array, &failed);
    add_stacks(array, &report->stacks);
    free(failed.each);
    return array;
}

json_t *report_json(const struct report *report)
{
    return json_pack("{s:i, s:i, s:o, s:o, s:o, s:o}", "schema", SCHEMA, "exit_status",
                     blame_status(report), "failures", describe_findings(report, REPORT_FAILURES),
                     "aftermath", describe_findings(report, REPORT_AFTERMATH), "warnings",
                     describe_findings(report, REPORT_WARNINGS), "stacks", describe_stacks(report));
}
