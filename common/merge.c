/* Merges many byte streams into one without tearing their lines. */
#include "common/merge.h"

#include <string.h>

#define UNFINISHED_LINE_DELAY 0.1
#define PATIENCE 3.0
/* A progress bar starts over with each carriage return, so interrupting it loses nothing. */
#define PATIENCE_WITH_PROGRESS_BAR 0.2

enum { STDIO_BLOCK = 4096 };

static bool is_full(const struct merge_source *source)
{
    return source->merge->hold_limit > 0 && source->held.length >= source->merge->hold_limit;
}

/* Would waiting delay whole lines, or block the writer? */
static bool is_pressing(const struct merge_source *source)
{
    return source->complete > 0 || source->cut != MERGE_NOT_CUT || is_full(source) ||
           (source->merge->hold_limit == 0 && source->held.length >= STDIO_BLOCK);
}

static bool is_ready(const struct merge_source *source)
{
    const struct merge *merge = source->merge;
    if (source->held.length == 0)
        return source->cut != MERGE_NOT_CUT && merge->floor == source;
    return is_pressing(source) || source->overdue || merge->floor == source ||
           merge->hold_limit == 0;
}

static void end_delay(void *context)
{
    struct merge_source *source = context;
    source->overdue = true;
    merge_offer(source, 0);
}

static void enqueue_if_ready(struct merge_source *source)
{
    if (source->queued)
        return;
    source->queued = is_ready(source);
    if (source->queued)
        TAILQ_INSERT_TAIL(&source->merge->queue, source, others);
    else if (source->held.length == 0)
        source->cut = MERGE_NOT_CUT;
}

static struct merge_source *next_source(const struct merge *merge)
{
    struct merge_source *source = TAILQ_FIRST(&merge->queue);
    while (source && merge->floor && source->writer != merge->floor->writer)
        source = TAILQ_NEXT(source, others);
    return source;
}

/* Decides who has the floor after `bytes`, and returns how their line is cut. */
static enum merge_cut pass_floor(struct merge_source *source, const struct buffer *bytes)
{
    struct merge *merge = source->merge;
    const bool finished = bytes->length > 0 && bytes->bytes[bytes->length - 1] == '\n';
    if (merge->floor != source) {
        merge->floor_length = 0;
        merge->floor_redraws = false;
    }
    merge->floor_length += bytes->length;
    enum merge_cut cut = finished ? MERGE_NOT_CUT : source->cut;
    if (!finished && cut == MERGE_NOT_CUT && merge->floor_length > MERGE_LONGEST_LINE)
        cut = MERGE_ENDED;
    merge->floor = finished || cut != MERGE_NOT_CUT ? NULL : source;
    if (merge->floor && bytes->length < STDIO_BLOCK && strchr(buffer_text(bytes), '\r'))
        merge->floor_redraws = true;
    if (!merge->floor || bytes->length >= STDIO_BLOCK)
        loop_stop(merge->patience);
    return cut;
}

static void pass(struct merge_source *source)
{
    struct merge *merge = source->merge;
    TAILQ_REMOVE(&merge->queue, source, others);
    const bool lines_only = source->complete > 0 && source->cut == MERGE_NOT_CUT;
    const struct buffer bytes =
        buffer_split(&source->held, lines_only ? source->complete : source->held.length);
    const enum merge_cut cut = pass_floor(source, &bytes);
    source->queued = false;
    source->complete = 0;
    source->cut = MERGE_NOT_CUT;
    if (source->held.length == 0) {
        source->overdue = false;
        loop_destroy(&source->delay);
    }
    enqueue_if_ready(source);
    merge->sink->write(merge->context, source, bytes, cut);
}

static bool someone_is_pressing(const struct merge *merge)
{
    const struct merge_source *source = TAILQ_FIRST(&merge->queue);
    while (source && !is_pressing(source))
        source = TAILQ_NEXT(source, others);
    return source != NULL;
}

void merge_resume(struct merge *merge)
{
    struct merge_source *source = NULL;
    while (merge->sink->has_room(merge->context) && (source = next_source(merge)))
        pass(source);
    /* Waiting for a slow reader is not the fault of whoever has the floor. */
    if (!merge->sink->has_room(merge->context))
        loop_stop(merge->patience);
    else if (merge->floor && !loop_is_started(merge->patience) && someone_is_pressing(merge))
        loop_start_after(merge->patience,
                         merge->floor_redraws ? PATIENCE_WITH_PROGRESS_BAR : PATIENCE);
}

static void lose_patience(void *context)
{
    const struct merge *merge = context;
    if (merge->floor)
        merge_cut(merge->floor, MERGE_INTERRUPTED);
}

void merge_init(struct merge *merge, const struct merge_sink *sink, void *context,
                size_t hold_limit)
{
    *merge = (struct merge){.sink = sink, .context = context, .hold_limit = hold_limit};
    TAILQ_INIT(&merge->queue);
    merge->patience = loop_timer(lose_patience, merge);
}

/* Times an unfinished line from its first byte. */
static void time_unfinished_line(struct merge_source *source, size_t added, bool line_is_new)
{
    /* A whole number of blocks is stdio emptying a full buffer: nobody meant to show half a
     * line, and its rest may be minutes away. */
    const bool deliberate = added % STDIO_BLOCK != 0 && source->complete < source->held.length;
    if (line_is_new) {
        source->overdue = false;
        loop_destroy(&source->delay);
    }
    if (deliberate && !source->delay) {
        source->delay = loop_timer(end_delay, source);
        loop_start_after(source->delay, UNFINISHED_LINE_DELAY);
    }
}

void merge_offer(struct merge_source *source, size_t length)
{
    if (length > 0) {
        const char *held = source->held.bytes;
        const char *newline = memrchr(held + source->held.length - length, '\n', length);
        if (newline)
            source->complete = (size_t)(newline + 1 - held);
        if (source->merge->hold_limit > 0)
            time_unfinished_line(source, length, newline != NULL);
    }
    enqueue_if_ready(source);
    merge_resume(source->merge);
}

void merge_cut(struct merge_source *source, enum merge_cut cut)
{
    source->cut = cut;
    merge_offer(source, 0);
}

bool merge_is_empty(const struct merge *merge)
{
    return TAILQ_EMPTY(&merge->queue);
}
