/* The report in words. */
#include "launcher/report_text.h"

#include "common/file.h"
#include "common/text.h"
#include "launcher/colour.h"
#include "launcher/console.h"
#include "launcher/host_range.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RULE "----------------------------------------------------------------------\n"
#define TIME_FOR_OTHERS 2.6

enum { LABEL_WIDTH = 11, MOST_PARAGRAPHS = 40 };

static void add_field(struct buffer *out, const char *label, const char *text)
{
    struct list lines = {0};
    list_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *line = text_format("  %-*s %s\n", LABEL_WIDTH, i == 0 ? label : "", lines.items[i]);
        colour_add(out, STDERR_FILENO, COLOUR_NONE, line);
        free(line);
    }
    list_clear(&lines);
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
    colour_add(out, STDERR_FILENO, COLOUR_NONE, finding->message);
    buffer_format(out, "\n");
    if (*finding->evidence) {
        char *label =
            text_format("%s said", paragraph->nodes.count > 1 ? paragraph->witness : "it");
        add_field(out, label, finding->evidence);
        free(label);
    }
    for (size_t i = 0; i + 1 < finding->details.count; i += 2)
        add_field(out, finding->details.items[i], finding->details.items[i + 1]);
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

static char *write_headline(const struct job *job, const struct paragraphs *failures)
{
    struct list nodes = {0};
    bool started = false;
    for (size_t i = 0; i < failures->count; i++) {
        for (size_t k = 0; k < failures->each[i].nodes.count; k++)
            list_add_unique(&nodes, failures->each[i].nodes.items[k]);
        started |= job->roster_count > 0 && !finding_is_load_failure(failures->each[i].finding);
    }
    const uint32_t total = job->node_count - job->nodes_in[NODE_UNUSED];
    const bool checking = job->options.mode == MODE_CHECK;
    struct buffer headline = {0};
    buffer_format(&headline, "minirun: %s %s",
                  checking ? "the check" : job->options.sections[0].argv.items[0],
                  started || checking ? "failed" : "did not start");
    if (nodes.count > 0 && total > 1)
        buffer_format(&headline, " on %zu of %u nodes", nodes.count, total);
    list_clear(&nodes);
    return buffer_take(&headline);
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
        colour_add(out, STDERR_FILENO, COLOUR_HEADING, headline);
        buffer_format(out, "\n");
        add_paragraphs(out, &failures, "\n");
        if (job->ranks_stopped)
            buffer_format(out, "\nminirun stopped the other %u rank%s.\n", job->ranks_stopped,
                          text_plural(job->ranks_stopped));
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
