/* The report in words. */
#include "launcher/report/report_text.h"

#include "common/memory.h"
#include "common/text.h"
#include "diagnose/exec.h"
#include "launcher/console/colour.h"
#include "launcher/console/console.h"
#include "launcher/plan/host_range.h"
#include "launcher/roster.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RULE "----------------------------------------------------------------------\n"
#define TIME_FOR_OTHERS 2.6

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

/* What was found, then the words that it was found from, and last what to do about it. */
static void add_fields(struct buffer *out, const struct paragraph *paragraph)
{
    const struct finding *finding = paragraph->finding;
    const char *speaker = text_equal(finding->stage, "ssh") ? "ssh" : paragraph->witness;
    char *said = text_format(
        "%s said", speaker && strlen(speaker) + strlen(" said") <= LONGEST_LABEL ? speaker : "it");
    const char *const closing_labels[] = {said, "then", "try", NULL};
    struct list fields = {0};
    list_extend(&fields, finding->details.items);
    list_extend(&fields, (char *[]){said, finding->evidence, NULL});
    int width = LABEL_WIDTH;
    for (size_t i = 0; i + 1 < fields.count; i += 2)
        if (*fields.items[i + 1] && (int)strnlen(fields.items[i], LONGEST_LABEL) > width)
            width = (int)strnlen(fields.items[i], LONGEST_LABEL);
    for (int place = -1; place + 1 < (int)COUNT_OF(closing_labels); place++)
        for (size_t i = 0; i + 1 < fields.count; i += 2)
            if (text_index(closing_labels, fields.items[i]) == place)
                add_field(out, width, fields.items[i], fields.items[i + 1]);
    list_clear(&fields);
    free(said);
}

static char *name_victims(const struct paragraph *paragraph)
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
    char *who = name_victims(paragraph);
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

static void add_warnings(struct buffer *out, const struct report *report)
{
    struct paragraphs warnings = report_group(report, REPORT_WARNINGS | REPORT_ONLY_UNTOLD);
    add_paragraphs(out, &warnings, "minirun: ");
    report_clear_paragraphs(&warnings);
}

void report_text_say_warnings(struct report *report)
{
    struct buffer text = {0};
    add_warnings(&text, report);
    for (size_t i = 0; i < report->count; i++)
        report->incidents[i]->told |= report->incidents[i]->findings->status == 0;
    if (text.length)
        console_say(text.bytes);
    buffer_clear(&text);
}

static void on_time_to_say(void *report)
{
    report_text_say_warnings(report);
}

void report_text_say_warnings_soon(struct report *report)
{
    static struct watch *timer;
    if (!timer)
        timer = loop_timer(on_time_to_say, report);
    if (!loop_is_started(timer))
        loop_start_after(timer, TIME_FOR_OTHERS);
}

/* Could the program have been running when this befell it? */
static bool is_after_start(const struct job *job, const struct finding *finding)
{
    if (job->roster_count == 0)
        return false;
    if (finding_is_load_failure(finding))
        return text_equal(finding->stage, "plugin");
    return !text_matches(finding->kind, "working-directory environment-too-large "
                                        "too-few-descriptors cannot-start cannot-bind");
}

static char *write_headline(const struct job *job, const struct paragraphs *failures)
{
    struct list mentions = {0};
    bool started = false;
    for (size_t i = 0; i < failures->count; i++) {
        list_extend(&mentions, failures->each[i].nodes.items);
        started |= is_after_start(job, failures->each[i].finding);
    }
    struct list nodes = list_sorted(mentions.items);
    list_clear(&mentions);
    const uint32_t total = job->node_count - job->nodes_in[NODE_UNUSED];
    const bool checking = job->options.mode == MODE_CHECK;
    struct buffer headline = {0};
    const char *program = checking ? "" : job->options.sections[0].argv.items[0];
    const bool has_name = job->options.section_count == 1 && !exec_is_wrapper(program);
    const char *what = checking ? "the check" : has_name ? program : "the job";
    buffer_format(&headline, "minirun: %s %s", what,
                  started || checking ? "failed" : "did not start");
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

static void add_stopped(struct buffer *out, const struct job *job)
{
    uint32_t ranks = 0;
    for (uint32_t i = 0; i < job->roster_count; i++)
        ranks += job->rosters[i]->world.size;
    const char *other = job->ranks_stopped < ranks ? "other " : "";
    if (job->ranks_stopped == 1)
        buffer_format(out, "\nminirun stopped the %srank.\n", other);
    else if (job->ranks_stopped)
        buffer_format(out, "\nminirun stopped the %s%u ranks.\n", other, job->ranks_stopped);
}

static void add_failures(struct buffer *out, const struct job *job)
{
    struct paragraphs failures = report_group(&job->report, REPORT_FAILURES | REPORT_ONLY_UNTOLD);
    if (failures.count == 1 && failures.each[0].nodes.count == 0) {
        /* No node is at fault, so there is nothing to set out. */
        add_paragraphs(out, &failures, "minirun: ");
    } else if (failures.count > 0) {
        char *headline = write_headline(job, &failures);
        buffer_format(out, RULE);
        add_line(out, COLOUR_HEADING, headline);
        add_paragraphs(out, &failures, "\n");
        add_aftermath(out, &job->report);
        add_stopped(out, job);
        free(headline);
    }
    report_clear_paragraphs(&failures);
}

void report_text_print(const struct job *job)
{
    struct buffer text = {0};
    add_warnings(&text, &job->report);
    add_failures(&text, job);
    if (text.length)
        console_say_last(text.bytes);
    buffer_clear(&text);
}
