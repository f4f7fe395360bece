/* A launch as it happens: in words on stderr, and as a timeline in Chrome's trace format.
 * Times are the launcher's, so a node's events are stamped when their news arrives. */
#include "launcher/trace.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/console/console.h"
#include "launcher/console/escape.h"
#include "launcher/report/report_json.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Phases shorter than this are left out of the summary. */
#define NOTICEABLE 0.00005

/* The launcher's lane comes first, then one for each node. */
struct lane {
    const char *doing;
    double since;
};

static struct {
    bool in_words;
    FILE *timeline;
    double began;
    struct lane *lanes;
    struct buffer summary;
} tracing;

bool trace_is_on(void)
{
    return tracing.in_words || tracing.timeline;
}

static double elapsed(void)
{
    return clock_now() - tracing.began;
}

/* Takes over `more`, which holds the fields that depend on the type. */
static void add_event(const char *type, uint32_t lane, const char *name, double at, json_t *more)
{
    if (tracing.timeline) {
        const int thread = (int)lane + 1; /* some versions of Perfetto merge thread 0 with 1 */
        json_t *event = json_pack("{s:s, s:o, s:i, s:i, s:f}", "ph", type, "name",
                                  report_json_text(name), "pid", 1, "tid", thread, "ts", at * 1e6);
        json_object_update(event, more);
        fputs(",\n", tracing.timeline);
        json_dumpf(event, tracing.timeline, JSON_COMPACT | JSON_REAL_PRECISION(12));
        json_decref(event);
    }
    json_decref(more);
}

static void name_lane(uint32_t lane, const char *name)
{
    add_event("M", lane, "thread_name", 0,
              json_pack("{s:{s:o}}", "args", "name", report_json_text(name)));
}

int trace_open(const struct job *job, struct error *error)
{
    const char *path = job->options.trace_file;
    tracing.in_words = job->options.trace;
    tracing.began = clock_now();
    if (path && !(tracing.timeline = fopen(path, "we")))
        return error_set(error, "cannot create %s: %s", path, strerror(errno));
    if (!trace_is_on())
        return 0;
    tracing.lanes = memory_new(job->node_count + 1, sizeof *tracing.lanes);
    if (path)
        fputs("{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,"
              "\"args\":{\"name\":\"minirun\"}}",
              tracing.timeline);
    name_lane(0, "launcher");
    for (uint32_t i = 0; i < job->node_count; i++)
        name_lane(i + 1, job->nodes[i].host->name);
    return 0;
}

static void say(const struct node *node, const char *text)
{
    if (!tracing.in_words)
        return;
    char *line = text_format("%8.1f ms  %-8s %s\n", elapsed() * 1000,
                             node ? node->host->name : "minirun", text);
    char *safe = escape_for_terminal(line);
    console_say(safe);
    free(safe);
    free(line);
}

void trace(const struct node *node, const char *format, ...)
{
    if (!trace_is_on())
        return;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    say(node, buffer_text(&text));
    add_event("i", node ? node->id + 1 : 0, buffer_text(&text), elapsed(),
              json_pack("{s:s}", "s", "t"));
    buffer_clear(&text);
}

static void change_lane(uint32_t number, const char *doing)
{
    struct lane *lane = &tracing.lanes[number];
    const double now = elapsed();
    if (lane->doing)
        add_event("X", number, lane->doing, lane->since,
                  json_pack("{s:f}", "dur", (now - lane->since) * 1e6));
    *lane = (struct lane){doing, now};
}

void trace_phase(const char *name)
{
    if (!trace_is_on())
        return;
    const struct lane *ended = &tracing.lanes[0];
    if (ended->doing && elapsed() - ended->since >= NOTICEABLE)
        buffer_format(&tracing.summary, "\n%21s%8.1f ms  %s", "", (elapsed() - ended->since) * 1000,
                      ended->doing);
    change_lane(0, name);
    char *text = name ? text_copy(name)
                      : text_format("where the time went:%s", buffer_text(&tracing.summary));
    say(NULL, text);
    free(text);
}

void trace_node_state(const struct node *node)
{
    if (!trace_is_on() || node->state == NODE_QUEUED)
        return;
    change_lane(node->id + 1, node->state < NODE_DONE ? node_state_name(node) : NULL);
    say(node, node_state_name(node));
}

void trace_close(void)
{
    if (!tracing.timeline)
        return;
    fputs("\n]}\n", tracing.timeline);
    if (ferror(tracing.timeline) | fclose(tracing.timeline))
        fprintf(stderr, "minirun: the trace file is incomplete: %s\n", strerror(errno));
    tracing.timeline = NULL;
}
