/* The result of --check: a row for each kind of node, then each fact with the nodes that share
 * it. Whatever is unlike most nodes is marked. */
#include "launcher/check/check_table.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/check/tally.h"
#include "launcher/text/escape.h"
#include "launcher/text/host_range.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define CLOCK_TOLERANCE 0.5
/* A link stands out if its round trip is above the floor, and so many times the median. */
#define SLOW_FLOOR 0.01
#define SLOW_FACTOR 10

enum { MOST_COLUMNS = 6, WIDEST_PADDING = 48 };

struct table {
    struct row {
        enum colour colour;
        struct list cells;
    } * rows;
    size_t count;
};

static struct list *add_row(struct table *table, enum colour colour)
{
    table->rows = memory_grow(table->rows, table->count, sizeof *table->rows);
    table->rows[table->count].colour = colour;
    return &table->rows[table->count++].cells;
}

/* Clears the table. */
static void lay_out(struct buffer *out, struct table *table, enum stream stream)
{
    int widths[MOST_COLUMNS] = {0};
    for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
        for (size_t i = 0; i < row->cells.count; i++) {
            const int width = (int)strlen(row->cells.items[i]);
            if (width <= WIDEST_PADDING)
                widths[i] = MAX(widths[i], width);
        }
    }
    for (struct row *row = table->rows; row < table->rows + table->count; row++) {
        struct buffer line = {0};
        buffer_format(&line, "%c",
                      row->colour == COLOUR_ODD || row->colour == COLOUR_BAD ? '*' : ' ');
        for (size_t i = 0; i < row->cells.count; i++)
            buffer_format(&line, " %-*s", i + 1 < row->cells.count ? widths[i] + 1 : 0,
                          row->cells.items[i]);
        colour_add(out, stream == STREAM_STDOUT ? STDOUT_FILENO : STDERR_FILENO, row->colour,
                   line.bytes);
        buffer_format(out, "\n");
        buffer_clear(&line);
        list_clear(&row->cells);
    }
    free(table->rows);
    *table = (struct table){0};
}

static const char *fact(const struct node_check *check, const char *key)
{
    const char *value = environment_get(&check->facts, key);
    return value && *value ? value : "none";
}

static char *show_size(const struct node_check *check, const char *key)
{
    const double kibibytes = strtod(fact(check, key), NULL) / 1024;
    if (kibibytes < 0)
        return text_copy("unlimited");
    if (kibibytes < 1024)
        return text_format("%.0f KiB", kibibytes);
    return kibibytes < 1024 * 1024 ? text_format("%.0f MiB", kibibytes / 1024)
                                   : text_format("%.0f GiB", kibibytes / 1024 / 1024);
}

static char *show_plain(const struct node_check *check, const char *key)
{
    return text_copy(fact(check, key));
}

static char *show_directory(const struct node_check *check, const char *key)
{
    char *state = text_format("%s_state", key);
    char *text = text_format("%s: %s", fact(check, key), fact(check, state));
    free(state);
    return text;
}

static char *show_clock(const struct node_check *check, const char *key)
{
    (void)key;
    if (fabs(check->probe.clock_offset) < CLOCK_TOLERANCE + check->probe.round_trip / 2)
        return text_format("within %g s of this host", CLOCK_TOLERANCE);
    return text_format("%+.0f s from this host", check->probe.clock_offset);
}

static char *show_why_not_rdma(const struct node_check *check, const char *key)
{
    (void)key;
    const char *reason = node_check_why_not_rdma(check);
    return reason ? text_format("no: %s", reason) : text_copy("yes");
}

static const struct topic {
    const char *label;
    const char *key;
    char *(*show)(const struct node_check *check, const char *key);
} topics[] = {
    {"minirun", "version", show_plain},
    {"CPU", "cpu_model", show_plain},
    {"allowed cores", "cores", show_plain},
    {"memory", "memory_bytes", show_size},
    {"kernel", "kernel", show_plain},
    {"glibc", "glibc", show_plain},
    {"RDMA link", NULL, show_why_not_rdma},
    {"RDMA ports", "rdma_ports", show_plain},
    {"locked memory", "locked_memory_bytes", show_size},
    {"TMPDIR", "tmpdir", show_directory},
    {"shared memory", "shm", show_directory},
    {"clock", NULL, show_clock},
};

static void add_topic(struct table *table, const struct topic *topic,
                      const struct node_check *checks, uint32_t count)
{
    struct tally tally = {0};
    for (uint32_t i = 0; i < count; i++) {
        /* The launch host needs no link, so it is not odd for lacking one. */
        if (checks[i].facts.count == 0 ||
            (topic->show == show_why_not_rdma && checks[i].node->host->is_local))
            continue;
        char *text = topic->show(&checks[i], topic->key);
        tally_add(&tally, text, checks[i].node);
        free(text);
    }
    tally_sort(&tally);
    for (size_t i = 0; i < tally.count; i++) {
        struct list *cells = add_row(table, i == 0 ? COLOUR_NONE : COLOUR_ODD);
        list_add(cells, i == 0 ? topic->label : "");
        list_add(cells, tally.answers[i].text);
        if (tally.count > 1)
            list_adopt(cells, host_range_fold(&tally.answers[i].names));
    }
    tally_clear(&tally);
}

static int by_value(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

double check_table_median_round_trip(const struct node_check *checks, uint32_t count)
{
    double *times = memory_new(count, sizeof *times);
    size_t measured = 0;
    for (uint32_t i = 0; i < count; i++)
        if (checks[i].probe.round_trip > 0)
            times[measured++] = checks[i].probe.round_trip;
    qsort(times, measured, sizeof *times, by_value);
    const double median = times[measured / 2];
    free(times);
    return median;
}

static const struct finding *fault_of(const struct node_check *check)
{
    return check->node->failure ? check->node->failure->findings : check->fault;
}

bool check_table_is_slow(const struct node_check *check, double usual_round_trip)
{
    return check->probe.round_trip > SLOW_FLOOR &&
           check->probe.round_trip > SLOW_FACTOR * usual_round_trip;
}

/* The result, a tab, and the link. */
static char *summarise(const struct node_check *check, double usual_round_trip)
{
    const struct node *node = check->node;
    const struct finding *fault = fault_of(check);
    const bool slow = check_table_is_slow(check, usual_round_trip);
    const char *link = node_transport_name(node);
    struct buffer text = {0};
    if (fault)
        buffer_format(&text, "FAILED (%s): %s", finding_stage_name(fault->stage),
                      finding_kind_name(fault->kind));
    buffer_format(&text, "%s%s%s%s\t%s", fault ? "" : "ok", check->has_warnings ? ", warnings" : "",
                  check->drifts ? ", drift" : "", slow ? ", slow link" : "", link ? link : "none");
    for (const struct finding *reason = node->fallbacks; reason; reason = reason->next)
        buffer_format(&text, ", no %s", finding_stage_name(reason->stage));
    return buffer_take(&text);
}

static double start_seconds(const struct node_check *check)
{
    return check->node->ready_at - check->node->started_at;
}

static double round_trip_ms(const struct node_check *check)
{
    return check->probe.round_trip * 1e3;
}

static double megabytes_per_second(const struct node_check *check)
{
    return check->probe.bytes_per_second[FROM_NODE] / 1e6;
}

static const struct measure {
    double (*read)(const struct node_check *check); /* not above 0 if it is unknown */
    int decimals;
    const char *unit;
} measures[] = {
    {start_seconds, 2, "s"},
    {round_trip_ms, 2, "ms"},
    {megabytes_per_second, 0, "MB/s"},
};

static char *show_range(const struct answer *answer, const struct node_check *checks,
                        const struct measure *measure)
{
    double least = INFINITY;
    double most = 0;
    for (size_t i = 0; i < answer->names.count; i++) {
        const double value = measure->read(&checks[answer->nodes[i]]);
        if (value > 0) {
            least = MIN(least, value);
            most = MAX(most, value);
        }
    }
    const int decimals = measure->decimals;
    if (most == 0)
        return text_copy("-");
    char *low = text_format("%.*f", decimals, least);
    char *high = text_format("%.*f", decimals, most);
    char *range = text_equal(low, high) ? text_format("%s %s", high, measure->unit)
                                        : text_format("%s-%s %s", low, high, measure->unit);
    free(low);
    free(high);
    return range;
}

static enum colour colour_of(const struct node_check *check, double usual_round_trip)
{
    if (fault_of(check))
        return COLOUR_BAD;
    const bool has_remark = check->has_warnings || check->drifts || check->node->fallbacks ||
                            check_table_is_slow(check, usual_round_trip);
    return has_remark ? COLOUR_ODD : COLOUR_GOOD;
}

static void add_results(struct table *table, const struct node_check *checks, uint32_t count)
{
    const double usual_round_trip = check_table_median_round_trip(checks, count);
    struct tally tally = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (checks[i].node->state == NODE_UNUSED)
            continue;
        char *text = summarise(&checks[i], usual_round_trip);
        tally_add(&tally, text, checks[i].node);
        free(text);
    }
    tally_sort(&tally);
    list_split(add_row(table, COLOUR_HEADING), "NODES,RESULT,LINK,START,ROUND TRIP,BANDWIDTH", ",");
    for (const struct answer *answer = tally.answers; answer < tally.answers + tally.count;
         answer++) {
        struct list *cells = add_row(table, colour_of(&checks[answer->nodes[0]], usual_round_trip));
        list_adopt(cells, host_range_fold(&answer->names));
        list_split(cells, answer->text, "\t");
        for (size_t i = 0; i < COUNT_OF(measures); i++)
            list_adopt(cells, show_range(answer, checks, &measures[i]));
    }
    tally_clear(&tally);
}

void check_table_print(const struct job *job, const struct node_check *checks, const char *pairs,
                       enum stream stream)
{
    struct buffer text = {0};
    struct table table = {0};
    add_results(&table, checks, job->node_count);
    lay_out(&text, &table, stream);
    buffer_format(&text, "\n");
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        add_topic(&table, &topics[i], checks, job->node_count);
    if (pairs) {
        struct list *cells = add_row(&table, COLOUR_NONE);
        list_add(cells, "node to node");
        list_add(cells, pairs);
    }
    lay_out(&text, &table, stream);
    console_print(job->parts.console, stream, buffer_text(&text));
    buffer_clear(&text);
}
