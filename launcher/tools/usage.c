/* Sums up what the ranks have used, and names those that stand out. */
#include "launcher/tools/usage.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"
#include "launcher/text/escape.h"

/* A rank stands out if it is this far from the median, up or down, and by a measure's floor. */
#define OUTLIER_FACTOR 1.5

enum { MOST_NAMED = 5, MEBIBYTE = 1024 * 1024 };
enum measure { MEASURE_CPU, MEASURE_MEMORY, MEASURE_COUNT };

struct record {
    struct rank_id id;
    char *node;
    bool is_known; /* not if it never started, or its node was lost */
    int status;
    double values[MEASURE_COUNT];
};

struct usage {
    struct record *records; /* by global rank */
    size_t count;
};

struct usage *usage_create(void)
{
    return memory_new(1, sizeof(struct usage));
}

void usage_destroy(struct usage *usage)
{
    for (size_t i = 0; usage && i < usage->count; i++)
        free(usage->records[i].node);
    free(usage ? usage->records : NULL);
    free(usage);
}

void usage_add_world(struct usage *usage, const struct world *world)
{
    for (uint32_t rank = 0; usage && rank < world->size; rank++) {
        usage->records = memory_grow(usage->records, usage->count, sizeof *usage->records);
        usage->records[usage->count++] =
            (struct record){.id = {world->id, rank},
                            .node = text_copy(world->node_names.items[world->node_of[rank]])};
    }
}

void usage_note_end(struct usage *usage, const struct world *world,
                    const struct message_exited *exited)
{
    if (!usage || exited->peak_memory_bytes == 0)
        return;
    struct record *record = &usage->records[world->first_global_rank + exited->id.rank];
    record->is_known = true;
    record->status = spawn_exit_status(exited->wait_status);
    record->values[MEASURE_CPU] = (double)exited->cpu_microseconds / 1e6;
    record->values[MEASURE_MEMORY] = (double)exited->peak_memory_bytes;
}

static char *show_seconds(double seconds)
{
    return text_format("%.*f s", seconds < 100 ? 2 : 0, seconds);
}

static char *show_bytes(double bytes)
{
    const double mebibytes = bytes / MEBIBYTE;
    return mebibytes < 1024 ? text_format("%.0f MiB", mebibytes)
                            : text_format("%.1f GiB", mebibytes / 1024);
}

static const struct {
    const char *name;
    double floor;
    char *(*show)(double value);
} measures[MEASURE_COUNT] = {
    [MEASURE_CPU] = {"CPU time", 0.5, show_seconds},
    [MEASURE_MEMORY] = {"peak memory", 16.0 * MEBIBYTE, show_bytes},
};

struct sample {
    double value;
    const struct record *record;
};

static int by_value(const void *first, const void *second)
{
    const struct sample *one = first;
    const struct sample *other = second;
    if (one->value != other->value)
        return one->value < other->value ? -1 : 1;
    return one->record < other->record ? -1 : 1;
}

static bool stands_out(double value, double median, enum measure measure)
{
    return fabs(value - median) >= measures[measure].floor &&
           (value > median * OUTLIER_FACTOR || value < median / OUTLIER_FACTOR);
}

/* From one end of the sorted samples; `step` leads inwards. */
static void name_outliers(struct buffer *out, const struct sample *sample, int step, double median,
                          enum measure measure)
{
    size_t count = 0;
    for (; stands_out(sample->value, median, measure); sample += step) {
        if (++count > MOST_NAMED)
            continue;
        char *value = measures[measure].show(sample->value);
        buffer_format(out, "  %srank %u on %s stands out: %s %s, %s than most\n",
                      sample->record->id.world ? "spawned " : "", sample->record->id.rank,
                      sample->record->node, measures[measure].name, value,
                      step < 0 ? "more" : "less");
        free(value);
    }
    if (count > MOST_NAMED)
        buffer_format(out, "  and so %s %zu more\n", count == MOST_NAMED + 1 ? "does" : "do",
                      count - MOST_NAMED);
}

static void add_row(struct buffer *out, enum measure measure, const double values[3])
{
    buffer_format(out, "  %-12s", measures[measure].name);
    for (int i = 0; i < 3; i++) {
        char *value = measures[measure].show(values[i]);
        buffer_format(out, "%11s", value);
        free(value);
    }
    buffer_format(out, "\n");
}

/* Returns how many ranks are known. */
static size_t describe_measure(const struct usage *usage, enum measure measure, struct buffer *rows,
                               struct buffer *outliers)
{
    struct sample *samples = memory_new(usage->count, sizeof *samples);
    size_t count = 0;
    for (const struct record *one = usage->records; one < usage->records + usage->count; one++)
        if (one->is_known)
            samples[count++] = (struct sample){one->values[measure], one};
    qsort(samples, count, sizeof *samples, by_value);
    if (count > 0) {
        const double median = samples[(count - 1) / 2].value;
        add_row(rows, measure, (double[]){samples[0].value, median, samples[count - 1].value});
        name_outliers(outliers, &samples[count - 1], -1, median, measure);
        name_outliers(outliers, samples, 1, median, measure);
    }
    free(samples);
    return count;
}

char *usage_describe(const struct usage *usage)
{
    struct buffer rows = {0};
    struct buffer outliers = {0};
    struct buffer text = {0};
    size_t known = 0;
    for (enum measure measure = 0; usage && usage->count && measure < MEASURE_COUNT; measure++)
        known = describe_measure(usage, measure, &rows, &outliers);
    if (known > 0) {
        buffer_format(&text, "minirun: what %zu rank%s used", known, text_plural(known));
        if (known < usage->count)
            buffer_format(&text, "; nothing is known of %zu more", usage->count - known);
        buffer_format(&text, "\n%25s%11s%11s\n%s%s", "least", "median", "most", buffer_text(&rows),
                      buffer_text(&outliers));
    }
    buffer_clear(&rows);
    buffer_clear(&outliers);
    return buffer_take(&text);
}

json_t *usage_describe_as_json(const struct usage *usage)
{
    json_t *all = json_array();
    for (size_t i = 0; usage && i < usage->count; i++) {
        const struct record *one = &usage->records[i];
        const bool is_known = one->is_known;
        json_array_append_new(
            all, json_pack("{s:i, s:i, s:o, s:o, s:o, s:o}", "rank", (int)one->id.rank, "world",
                           (int)one->id.world, "node", escape_json_text(one->node), "status",
                           is_known ? json_integer(one->status) : json_null(), "cpu_seconds",
                           is_known ? json_real(one->values[MEASURE_CPU]) : json_null(),
                           "peak_memory_bytes",
                           is_known ? json_integer((json_int_t)one->values[MEASURE_MEMORY])
                                    : json_null()));
    }
    return all;
}
