/* A launch as it happens: in words on stderr, and as a timeline in Chrome's trace format.
 * Times are the launcher's, so a node's events are stamped when their news arrives. Only a span is
 * timed on its node. */
#include "launcher/console/trace.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/text/escape.h"

/* Phases shorter than this are left out of the summary. */
#define SHORTEST_PHASE 0.00005

enum { LARGEST_HELD_TIMELINE = 4 * 1024 * 1024 };

struct lane {
    const char *doing;
    double since;
    double clock_lead; /* of its node, as its first span has shown it; or 0 */
};

struct trace {
    struct console *console;       /* NULL without --trace */
    struct console_file *timeline; /* NULL without --trace-file */
    struct buffer unwritten;
    bool writes_at_once;
    bool is_closed;
    double began;
    struct list node_names;
    struct lane *lanes; /* the launcher's comes first, then one for each node */
    struct buffer summary;
    struct list rank_lanes; /* the numbers of those that have been named */
};

static uint32_t lane_of(uint32_t node)
{
    return node == TRACE_LAUNCHER ? 0 : node + 1;
}

static double elapsed(const struct trace *trace)
{
    return clock_now() - trace->began;
}

static void write_timeline(struct trace *trace)
{
    console_file_write(trace->timeline, buffer_text(&trace->unwritten));
    buffer_clear(&trace->unwritten);
}

/* Takes over `more`, which holds the fields that depend on the type. */
static void add_event(struct trace *trace, const char *type, uint32_t node, const char *name,
                      double at, json_t *more)
{
    if (trace->timeline && !trace->is_closed) {
        /* Some versions of Perfetto merge thread 0 with 1. */
        const int thread = (int)lane_of(node) + 1;
        json_t *event = json_pack("{s:s, s:o, s:i, s:i, s:f}", "ph", type, "name",
                                  escape_json_text(name), "pid", 1, "tid", thread, "ts", at * 1e6);
        json_object_update(event, more);
        char *text = json_dumps(event, JSON_COMPACT | JSON_REAL_PRECISION(12));
        buffer_format(&trace->unwritten, "%s,\n", text);
        free(text);
        json_decref(event);
        /* Among the ranks' output, the timeline is of use only if it stays in one piece. */
        if (trace->unwritten.length > LARGEST_HELD_TIMELINE ||
            (trace->writes_at_once && !console_file_is_stream(trace->timeline)))
            write_timeline(trace);
    }
    json_decref(more);
}

static void name_lane(struct trace *trace, uint32_t node, const char *name)
{
    add_event(trace, "M", node, "thread_name", 0,
              json_pack("{s:{s:o}}", "args", "name", escape_json_text(name)));
}

struct trace *trace_create(const struct options *options, struct list node_names,
                           struct console *console)
{
    const char *path = options->trace_file;
    if (!options->trace && !path) {
        list_clear(&node_names);
        return NULL;
    }
    struct trace *trace = memory_new(1, sizeof *trace);
    *trace =
        (struct trace){.console = options->trace ? console : NULL,
                       .timeline = path ? console_file_create(console, path, "the trace") : NULL,
                       .began = clock_now(),
                       .node_names = node_names,
                       .lanes = memory_new(node_names.count + 1, sizeof(struct lane))};
    buffer_format(&trace->unwritten, "{\"traceEvents\":[\n");
    name_lane(trace, TRACE_LAUNCHER, "launcher");
    for (uint32_t i = 0; i < node_names.count; i++)
        name_lane(trace, i, node_names.items[i]);
    return trace;
}

static void say(const struct trace *trace, uint32_t node, const char *text)
{
    if (!trace->console)
        return;
    char *line =
        text_format("%8.1f ms  %-8s %s\n", elapsed(trace) * 1000,
                    node == TRACE_LAUNCHER ? "minirun" : trace->node_names.items[node], text);
    char *safe = escape_for_terminal(line);
    console_say(trace->console, safe);
    free(safe);
    free(line);
}

void trace_event(struct trace *trace, uint32_t node, const char *format, ...)
{
    if (!trace)
        return;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    say(trace, node, buffer_text(&text));
    add_event(trace, "i", node, buffer_text(&text), elapsed(trace), json_pack("{s:s}", "s", "t"));
    buffer_clear(&text);
}

/* A number to use in place of a node's. */
static uint32_t find_rank_lane(struct trace *trace, uint32_t node, const struct world *world,
                               uint32_t rank)
{
    const uint32_t lane = (uint32_t)trace->node_names.count + world->first_global_rank + rank;
    char *name = text_format("%srank %u", world->id ? "spawned " : "", rank);
    char *key = text_format("%u", lane);
    if (!list_contains(&trace->rank_lanes, key)) {
        list_add(&trace->rank_lanes, key);
        text_replace(&name, text_format("%s on %s", name, trace->node_names.items[node]));
        name_lane(trace, lane, name);
    }
    free(key);
    free(name);
    return lane;
}

void trace_span(struct trace *trace, uint32_t node, const struct world *world,
                const struct message_span *span)
{
    if (!trace)
        return;
    double *clock_lead = &trace->lanes[lane_of(node)].clock_lead;
    const double began = (double)span->began_us / 1e6;
    const double ended = (double)span->ended_us / 1e6;
    /* The first stays, since bars of one lane that shifted against each other would not nest. */
    if (*clock_lead == 0)
        *clock_lead = ended - elapsed(trace);
    add_event(trace, "X", world ? find_rank_lane(trace, node, world, span->id.rank) : node,
              span->name, began - *clock_lead, json_pack("{s:f}", "dur", (ended - began) * 1e6));
}

static void change_lane(struct trace *trace, uint32_t node, const char *doing)
{
    struct lane *lane = &trace->lanes[lane_of(node)];
    const double now = elapsed(trace);
    if (lane->doing)
        add_event(trace, "X", node, lane->doing, lane->since,
                  json_pack("{s:f}", "dur", (now - lane->since) * 1e6));
    *lane = (struct lane){doing, now, lane->clock_lead};
}

void trace_phase(struct trace *trace, const char *name)
{
    if (!trace)
        return;
    trace->writes_at_once = true; /* the file has been created before the first phase */
    const struct lane *ended = &trace->lanes[lane_of(TRACE_LAUNCHER)];
    const double took = elapsed(trace) - ended->since;
    if (ended->doing && took >= SHORTEST_PHASE)
        buffer_format(&trace->summary, "\n%21s%8.1f ms  %s", "", took * 1000, ended->doing);
    change_lane(trace, TRACE_LAUNCHER, name);
    char *text = name ? text_copy(name)
                      : text_format("where the time went:%s", buffer_text(&trace->summary));
    say(trace, TRACE_LAUNCHER, text);
    free(text);
}

void trace_node_state(struct trace *trace, uint32_t node, const char *name, bool is_last)
{
    if (!trace)
        return;
    change_lane(trace, node, is_last ? NULL : name);
    say(trace, node, name);
}

void trace_close(struct trace *trace)
{
    if (!trace || !trace->timeline)
        return;
    buffer_format(&trace->unwritten, "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,"
                                     "\"args\":{\"name\":\"minirun\"}}\n]}\n");
    write_timeline(trace);
    console_file_close(trace->timeline);
    trace->is_closed = true;
}

const char *trace_failure(const struct trace *trace)
{
    return trace && trace->timeline ? console_file_failure(trace->timeline) : NULL;
}
