/* Sources that have bytes to write wait in one queue, which is served in order while the sink has
 * room. While one source owns an unfinished line, only the sources of its process are served, and a
 * timer limits how long the others wait. */
#include "common/merge.h"

#include <string.h>

#define UNFINISHED_LINE_DELAY 0.1
#define CUT_TIMEOUT 3.0
/* A progress bar starts over with each carriage return, so interrupting it loses nothing. */
#define PROGRESS_BAR_CUT_TIMEOUT 0.2

enum { STDIO_BLOCK = 4096 };

static bool is_full(const struct merge_source *source)
{
    return source->merge->hold_limit > 0 && source->held.length >= source->merge->hold_limit;
}

/* Would waiting delay whole lines, or block the writer? */
static bool is_urgent(const struct merge_source *source)
{
    return source->complete > 0 || source->cut != MERGE_NOT_CUT || is_full(source) ||
           (source->merge->hold_limit == 0 && source->held.length >= STDIO_BLOCK);
}

static bool is_ready(const struct merge_source *source)
{
    const struct merge *merge = source->merge;
    if (source->held.length == 0)
        return source->cut != MERGE_NOT_CUT && merge->line_owner == source;
    return is_urgent(source) || source->overdue || merge->line_owner == source ||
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
    while (source && merge->line_owner && source->writer != merge->line_owner->writer)
        source = TAILQ_NEXT(source, others);
    return source;
}

/* Decides which source owns the line after `bytes`, and returns how that line is cut. */
static enum merge_cut update_line_owner(struct merge_source *source, const struct buffer *bytes)
{
    struct merge *merge = source->merge;
    const bool finished = bytes->length > 0 && bytes->bytes[bytes->length - 1] == '\n';
    if (merge->line_owner != source) {
        merge->line_length = 0;
        merge->line_redraws = false;
    }
    merge->line_length += bytes->length;
    enum merge_cut cut = finished ? MERGE_NOT_CUT : source->cut;
    if (!finished && cut == MERGE_NOT_CUT && merge->line_length > MERGE_LONGEST_LINE)
        cut = MERGE_TOO_LONG;
    merge->line_owner = finished || cut != MERGE_NOT_CUT ? NULL : source;
    if (merge->line_owner && bytes->length < STDIO_BLOCK && strchr(buffer_text(bytes), '\r'))
        merge->line_redraws = true;
    if (!merge->line_owner || bytes->length >= STDIO_BLOCK)
        loop_stop(merge->cut_timer);
    return cut;
}

static void write_out(struct merge_source *source)
{
    struct merge *merge = source->merge;
    TAILQ_REMOVE(&merge->queue, source, others);
    const bool lines_only = source->complete > 0 && source->cut == MERGE_NOT_CUT;
    const struct buffer bytes =
        buffer_split(&source->held, lines_only ? source->complete : source->held.length);
    const enum merge_cut cut = update_line_owner(source, &bytes);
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

static bool any_is_urgent(const struct merge *merge)
{
    const struct merge_source *source = TAILQ_FIRST(&merge->queue);
    while (source && !is_urgent(source))
        source = TAILQ_NEXT(source, others);
    return source != NULL;
}

void merge_resume(struct merge *merge)
{
    struct merge_source *source = NULL;
    while (merge->sink->has_room(merge->context) && (source = next_source(merge)))
        write_out(source);
    /* Time spent waiting for a slow reader does not count against the line's owner. */
    if (!merge->sink->has_room(merge->context))
        loop_stop(merge->cut_timer);
    else if (merge->line_owner && !loop_is_started(merge->cut_timer) && any_is_urgent(merge))
        loop_start_after(merge->cut_timer,
                         merge->line_redraws ? PROGRESS_BAR_CUT_TIMEOUT : CUT_TIMEOUT);
}

static void on_cut_timeout(void *context)
{
    const struct merge *merge = context;
    if (merge->line_owner)
        merge_cut(merge->line_owner, MERGE_INTERRUPTED);
}

void merge_init(struct merge *merge, const struct merge_sink *sink, void *context,
                size_t hold_limit)
{
    *merge = (struct merge){.sink = sink, .context = context, .hold_limit = hold_limit};
    TAILQ_INIT(&merge->queue);
    merge->cut_timer = loop_timer(on_cut_timeout, merge);
}

/* Times an unfinished line from its first byte. */
static void time_unfinished_line(struct merge_source *source, size_t added, bool line_is_new)
{
    /* A whole number of blocks means that stdio flushed a full buffer. The program did not mean to
     * show half a line, and the rest may come minutes later. */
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

void merge_forget(struct merge_source *source)
{
    if (source->merge && source->merge->line_owner == source)
        source->merge->line_owner = NULL;
    loop_destroy(&source->delay);
    buffer_clear(&source->held);
}

void merge_move(struct merge *from, struct merge *to)
{
    struct merge_source *source = NULL;
    TAILQ_FOREACH (source, &from->queue, others)
        source->merge = to;
    TAILQ_CONCAT(&to->queue, &from->queue, others);
    merge_resume(to);
}

bool merge_is_empty(const struct merge *merge)
{
    return TAILQ_EMPTY(&merge->queue);
}
