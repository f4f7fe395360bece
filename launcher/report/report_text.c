/* The report in words. */
#include "launcher/report/report_text.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/report/stack_words.h"
#include "launcher/text/escape.h"
#include "launcher/text/host_range.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RULE "----------------------------------------------------------------------\n"

enum { LABEL_WIDTH = 11, LONGEST_LABEL = 20, MOST_PARAGRAPHS = 20 };

/* A newline in a file's name must not begin a line of the report. */
static void add_line(struct buffer *out, enum colour colour, const char *text)
{
    struct list pieces = {0};
    list_split(&pieces, text, "\n");
    char *line = list_join(&pieces, "\\x0a");
    colour_add(out, STDERR_FILENO, colour, line);
    buffer_format(out, "\n");
    free(line);
    list_clear(&pieces);
}

static void add_field(struct buffer *out, int width, const char *label, const char *text)
{
    struct list lines = {0};
    list_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *line = text_format("  %-*s %s", width, i == 0 ? label : "", lines.items[i]);
        add_line(out, COLOUR_NONE, line);
        free(line);
    }
    list_clear(&lines);
}

/* The order of a paragraph's lines. */
enum place { PLACE_STACK, PLACE_FACTS, PLACE_EVIDENCE, PLACE_SEQUEL, PLACE_REMEDY, PLACE_COUNT };

static enum place place_of(enum detail_key key)
{
    if (key == DETAIL_WHERE || key == DETAIL_WHERE_UNKNOWN)
        return PLACE_STACK;
    if (key == DETAIL_TRY || key == DETAIL_TRY_STACKS)
        return PLACE_REMEDY;
    return key == DETAIL_THEN ? PLACE_SEQUEL : PLACE_FACTS;
}

static char *label_of_evidence(const struct paragraph *paragraph)
{
    const char *speaker = paragraph->finding->stage == STAGE_SSH ? "ssh" : paragraph->witness;
    const bool fits = speaker && strlen(speaker) + strlen(" said") <= LONGEST_LABEL;
    return text_format("%s said", fits ? speaker : "it");
}

/* Label, text, label, text, ... */
static struct list list_fields(const struct paragraph *paragraph)
{
    const struct finding *finding = paragraph->finding;
    struct list fields = {0};
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        if (place == PLACE_FACTS && paragraph->stack_count > 0 &&
            paragraph->stack_count < paragraph->rank_count) {
            list_add(&fields, "seen in");
            list_format(&fields, "rank %" PRId64 "; %zu of these ranks left no stack",
                        paragraph->first_with_stack,
                        paragraph->rank_count - paragraph->stack_count);
        }
        if (place == PLACE_EVIDENCE) {
            list_adopt(&fields, label_of_evidence(paragraph));
            list_add(&fields, finding->evidence);
        }
        for (size_t i = 0; i < finding->detail_count; i++) {
            const struct detail *detail = &finding->details[i];
            if (place_of(detail->key) == place && finding_detail_label(detail->key)) {
                list_adopt(&fields, report_label(detail->key));
                list_add(&fields, detail->text);
            }
        }
    }
    return fields;
}

static void add_fields(struct buffer *out, const struct paragraph *paragraph)
{
    struct list fields = list_fields(paragraph);
    int width = LABEL_WIDTH;
    for (size_t i = 0; i + 1 < fields.count; i += 2)
        if (*fields.items[i + 1] && (int)strnlen(fields.items[i], LONGEST_LABEL) > width)
            width = (int)strnlen(fields.items[i], LONGEST_LABEL);
    for (size_t i = 0; i + 1 < fields.count; i += 2)
        add_field(out, width, fields.items[i], fields.items[i + 1]);
    list_clear(&fields);
}

static char *name_nodes_and_ranks(const struct paragraph *paragraph)
{
    char *nodes = host_range_fold(&paragraph->nodes);
    char *ranks = host_range_fold_numbers(paragraph->ranks, paragraph->rank_count);
    struct buffer who = {0};
    buffer_format(&who, "%s", nodes);
    if (paragraph->rank_count)
        buffer_format(&who, ", %srank%s %s", paragraph->world ? "spawned " : "",
                      text_plural(paragraph->rank_count), ranks);
    if (who.length)
        buffer_format(&who, ": ");
    free(nodes);
    free(ranks);
    return buffer_take(&who);
}

static void add_paragraph(struct buffer *out, const struct paragraph *paragraph)
{
    const struct finding *finding = paragraph->finding;
    char *who = name_nodes_and_ranks(paragraph);
    colour_add(out, STDERR_FILENO, finding->status ? COLOUR_BAD : COLOUR_ODD, who);
    add_line(out, COLOUR_NONE, finding->message);
    add_fields(out, paragraph);
    free(who);
}

static void add_paragraphs(struct buffer *out, const struct paragraphs *paragraphs,
                           const char *lead)
{
    for (size_t i = 0; i < paragraphs->count && i < MOST_PARAGRAPHS; i++) {
        buffer_format(out, "%s", lead);
        add_paragraph(out, &paragraphs->each[i]);
    }
    if (paragraphs->count > MOST_PARAGRAPHS)
        buffer_format(out, "%s%zu more are left out; --report-json has them all\n", lead,
                      paragraphs->count - MOST_PARAGRAPHS);
}

static void add_warnings(struct buffer *out, const struct report *report, unsigned only)
{
    struct paragraphs warnings = report_group(report, REPORT_WARNINGS | REPORT_ONLY_UNTOLD | only);
    add_paragraphs(out, &warnings, "minirun: ");
    report_clear_paragraphs(&warnings);
}

static void add_stack(struct buffer *out, const struct stack_group *group)
{
    char *who = name_nodes_and_ranks(&(struct paragraph){.nodes = group->nodes,
                                                         .ranks = group->ranks,
                                                         .rank_count = group->rank_count,
                                                         .world = group->world});
    char *heading = stack_words_heading(group);
    struct list frames = stack_words_frames(group->stack);
    buffer_format(out, "\n");
    colour_add(out, STDERR_FILENO, COLOUR_ODD, who);
    add_line(out, COLOUR_NONE, heading);
    for (size_t i = 0; i < frames.count; i++) {
        buffer_format(out, "  ");
        add_line(out, COLOUR_NONE, frames.items[i]);
    }
    list_clear(&frames);
    free(heading);
    free(who);
}

/* The largest group is the last, and is never left out: it shows where the job should be. */
static void add_stacks(struct buffer *out, const struct stack_set *stacks)
{
    struct stack_groups groups = stack_set_merge(stacks);
    for (size_t i = 0; i < groups.count; i++)
        if (i + 1 < MOST_PARAGRAPHS || i + 1 == groups.count)
            add_stack(out, &groups.each[i]);
    if (groups.count > MOST_PARAGRAPHS)
        buffer_format(out, "\n%zu more are left out; --report-json has them all\n",
                      groups.count - MOST_PARAGRAPHS);
    stack_set_clear_groups(&groups);
}

/* Could the program have been running when this happened? */
static bool is_after_start(const struct summary *summary, const struct finding *finding)
{
    if (summary->rank_count == 0)
        return false;
    if (finding_kind_has(finding->kind, KIND_LOAD_FAILURE))
        return finding->stage == STAGE_PLUGIN;
    return !finding_kind_has(finding->kind, KIND_BEFORE_START);
}

static char *write_headline(const struct summary *summary, const struct paragraphs *failures)
{
    struct list mentions = {0};
    bool started = false;
    for (size_t i = 0; i < failures->count; i++) {
        list_extend(&mentions, failures->each[i].nodes.items);
        started |= is_after_start(summary, failures->each[i].finding);
    }
    struct list nodes = list_sorted(mentions.items);
    list_clear(&mentions);
    const uint32_t total = summary->node_count;
    const char *what = summary->is_check  ? "the check"
                       : summary->program ? summary->program
                                          : "the job";
    struct buffer headline = {0};
    buffer_format(&headline, "minirun: %s %s", what,
                  started || summary->is_check ? "failed" : "did not start");
    if (nodes.count > 0 && total > 1)
        buffer_format(&headline, " on %zu of %u nodes", nodes.count, total);
    list_clear(&nodes);
    return buffer_take(&headline);
}

/* Their nodes go unnamed, since nothing is known to be wrong with them. */
static void add_aftermath(struct buffer *out, const struct report *report)
{
    struct paragraphs effects = report_group(report, REPORT_AFTERMATH);
    size_t count = 0;
    for (size_t i = 0; i < effects.count; i++)
        count += effects.each[i].rank_count;
    if (count)
        buffer_format(out, "\n%zu more rank%s failed in MPI after that, probably as a result.\n",
                      count, text_plural(count));
    report_clear_paragraphs(&effects);
}

static void add_stopped(struct buffer *out, const struct summary *summary)
{

    const char *other = summary->ranks_stopped < summary->rank_count ? "other " : "";
    if (summary->ranks_stopped == 1)
        buffer_format(out, "\nminirun stopped the %srank.\n", other);
    else if (summary->ranks_stopped)
        buffer_format(out, "\nminirun stopped the %s%u ranks.\n", other, summary->ranks_stopped);
}

static void add_failures(struct buffer *out, const struct report *report,
                         const struct summary *summary)
{
    struct paragraphs failures = report_group(report, REPORT_FAILURES | REPORT_ONLY_UNTOLD);
    if (failures.count == 1 && failures.each[0].nodes.count == 0) {
        /* No node is at fault, so there is nothing to set out. */
        add_paragraphs(out, &failures, "minirun: ");
    } else if (failures.count > 0) {
        char *headline = write_headline(summary, &failures);
        buffer_format(out, RULE);
        add_line(out, COLOUR_HEADING, headline);
        add_paragraphs(out, &failures, "\n");
        add_aftermath(out, report);
        add_stopped(out, summary);
        free(headline);
    }
    report_clear_paragraphs(&failures);
}

char *report_text_warnings(struct report *report)
{
    struct buffer text = {0};
    add_warnings(&text, report, REPORT_ONLY_APART);
    for (size_t i = 0; i < report->count; i++)
        report->entries[i]->told |= !finding_first_failure(report->entries[i]->findings);
    return buffer_take(&text);
}

char *report_text_urgent(struct report *report, const char *sequel)
{
    struct buffer text = {0};
    struct paragraphs failures = report_group(report, REPORT_FAILURES | REPORT_ONLY_URGENT);
    add_paragraphs(&text, &failures, "minirun: ");
    if (failures.count > 0)
        buffer_format(&text, "minirun: %s\n", sequel);
    report_clear_paragraphs(&failures);
    for (size_t i = 0; i < report->count; i++)
        report->entries[i]->is_urgent = false;
    return buffer_take(&text);
}

char *report_text_stacks(const struct stack_set *stacks)
{
    struct buffer text = {0};
    if (stacks->count > 0)
        buffer_format(&text, "minirun: where the ranks are now\n");
    add_stacks(&text, stacks);
    return buffer_take(&text);
}

char *report_text_final(const struct report *report, const struct summary *summary)
{
    struct buffer text = {0};
    add_warnings(&text, report, 0);
    add_failures(&text, report, summary);
    if (!report->stacks_are_told)
        add_stacks(&text, &report->stacks);
    return buffer_take(&text);
}
