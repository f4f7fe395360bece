/* A place that output goes to.
 *
 * minirun's own text waits for the end of a rank's line. It cannot wait for ever, since that line
 * may be the last words of a hung job. If it has to break in, the line starts over after it. */
#include "launcher/console/sink.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "launcher/console/writer.h"

#define OWN_TEXT_WAIT 10.0
#define OWN_TEXT_WAIT_ON_TERMINAL 3.0
#define OWN_TEXT_WAIT_FOR_PROGRESS_BAR 0.2

enum { LONGEST_REPEATED_LINE = 64 * 1024 };

struct sink {
    const struct sink_handlers *handlers;
    void *context;
    struct merge merge;
    struct writer *writer;
    struct sink *stream; /* takes this one's place, or NULL */
    bool is_terminal;
    bool may_be_raw; /* so that a newline alone would not return to the margin */
    bool is_busy;
    bool wants_closing;

    const struct source *unfinished; /* whose line the output stands in */
    enum merge_cut cut;              /* of that line */
    struct buffer line;              /* that line so far, or empty if it is too long to keep */
    const struct source *broken;     /* whose line is to start over */
    struct source removed;           /* stands in for one that has left a line unfinished */

    struct buffer own_text;
    struct watch *own_text_deadline;
};

/* Plain output stays byte for byte as it was written, unless that would tear a line. */
static bool needs_new_line(const struct sink *sink, const struct source *source)
{
    const struct source *other = sink->unfinished;
    if (!other || other == source)
        return false;
    return source->label || (other->merged.writer != source->merged.writer &&
                             (sink->is_terminal || sink->cut == MERGE_INTERRUPTED));
}

static void add_labelled(struct buffer *out, const struct source *source,
                         const struct buffer *bytes, bool mid_line)
{
    struct buffer label = {0};
    label_expand(&label, source->label, &source->facts);
    for (const char *at = bytes->bytes, *end = at + bytes->length; at < end; mid_line = false) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        const size_t length = (size_t)((newline ? newline + 1 : end) - at);
        if (!mid_line)
            buffer_add(out, label.bytes, label.length);
        buffer_add(out, at, length);
        at += length;
    }
    buffer_clear(&label);
}

static void remember_line(struct sink *sink, const struct source *source,
                          const struct buffer *bytes)
{
    const char *newline = memrchr(bytes->bytes, '\n', bytes->length);
    const char *start = newline ? newline + 1 : bytes->bytes;
    const size_t length = (size_t)(bytes->bytes + bytes->length - start);
    const bool continues = !newline && sink->unfinished == source;
    if (!continues)
        buffer_clear(&sink->line);
    if ((continues && sink->line.length == 0) || sink->line.length + length > LONGEST_REPEATED_LINE)
        buffer_clear(&sink->line);
    else if (length > 0)
        buffer_add(&sink->line, start, length);
    sink->unfinished = length > 0 ? source : NULL;
}

static struct buffer start_line_over(struct sink *sink, struct buffer rest)
{
    struct buffer whole = sink->line;
    sink->line = (struct buffer){0};
    buffer_add(&whole, rest.bytes, rest.length);
    buffer_clear(&rest);
    return whole;
}

static struct buffer decorate(struct sink *sink, const struct source *source, struct buffer bytes)
{
    struct buffer out = {0};
    const bool continues = sink->unfinished == source;
    if (needs_new_line(sink, source))
        buffer_format(&out, "%s\n", source->is_raw ? "\r" : "");
    if (sink->broken == source)
        bytes = start_line_over(sink, bytes);
    sink->broken = NULL;
    remember_line(sink, source, &bytes);
    if (!source->label && out.length == 0)
        return bytes;
    if (source->label)
        add_labelled(&out, source, &bytes, continues);
    else
        buffer_add(&out, bytes.bytes, bytes.length);
    buffer_clear(&bytes);
    return out;
}

static struct buffer add_returns(const struct sink *sink, struct buffer bytes)
{
    if (!sink->may_be_raw)
        return bytes;
    struct buffer out = {0};
    for (size_t i = 0; i < bytes.length; i++) {
        if (bytes.bytes[i] == '\n')
            buffer_add(&out, "\r", 1);
        buffer_add(&out, &bytes.bytes[i], 1);
    }
    buffer_clear(&bytes);
    return out;
}

static bool line_may_go_on(const struct sink *sink)
{
    return sink->unfinished && (sink->cut == MERGE_NOT_CUT || sink->cut == MERGE_TOO_LONG);
}

static void write_own_text(struct sink *sink)
{
    loop_destroy(&sink->own_text_deadline);
    if (sink->unfinished) {
        struct buffer newline = {0};
        buffer_add(&newline, "\n", 1);
        writer_add(sink->writer, add_returns(sink, newline), NULL, 0);
    }
    sink->unfinished = NULL;
    writer_add(sink->writer, add_returns(sink, sink->own_text), NULL, 0);
    sink->own_text = (struct buffer){0};
}

static void take_bytes(void *context, struct merge_source *merged, struct buffer bytes,
                       enum merge_cut cut)
{
    struct sink *sink = context;
    struct source *source = merged->context;
    const size_t length = bytes.length;
    if (length > 0) {
        const struct buffer out = decorate(sink, source, bytes);
        writer_add(sink->writer, source->is_raw ? out : add_returns(sink, out), source, length);
    } else {
        buffer_clear(&bytes);
    }
    sink->cut = cut;
    if (sink->own_text_deadline && !line_may_go_on(sink))
        write_own_text(sink);
}

static bool has_room(void *context)
{
    const struct sink *sink = context;
    return !writer_is_busy(sink->writer);
}

/* A progress bar starts over with each carriage return. */
static bool line_redraws(const struct sink *sink)
{
    return strchr(buffer_text(&sink->line), '\r');
}

static void settle(struct sink *sink);

static void on_own_text_deadline(void *context)
{
    struct sink *sink = context;
    /* Time spent waiting for a slow reader does not count against the line. */
    if (!has_room(sink)) {
        loop_destroy(&sink->own_text_deadline);
        return;
    }
    sink->broken = line_redraws(sink) ? NULL : sink->unfinished;
    write_own_text(sink);
    settle(sink);
}

static void offer_own_text(struct sink *sink)
{
    if (!line_may_go_on(sink)) {
        write_own_text(sink);
    } else if (!sink->own_text_deadline) {
        const double wait = sink->is_terminal ? OWN_TEXT_WAIT_ON_TERMINAL : OWN_TEXT_WAIT;
        sink->own_text_deadline = loop_timer(on_own_text_deadline, sink);
        loop_start_after(sink->own_text_deadline,
                         line_redraws(sink) ? OWN_TEXT_WAIT_FOR_PROGRESS_BAR : wait);
    }
}

/* Follows every change. */
static void settle(struct sink *sink)
{
    if (has_room(sink) && sink->own_text.length > 0)
        offer_own_text(sink);
    if (has_room(sink) && sink->wants_closing && sink->own_text.length == 0) {
        sink->wants_closing = false;
        writer_close(sink->writer);
    }
    const bool is_busy =
        !writer_is_idle(sink->writer) || !merge_is_empty(&sink->merge) || sink->own_text.length > 0;
    if (is_busy == sink->is_busy)
        return;
    sink->is_busy = is_busy;
    sink->handlers->busy(sink->context, is_busy);
}

static void on_created(void *context, const struct output_file *file, int error)
{
    struct sink *sink = context;
    sink->is_terminal = file->is_terminal;
    sink->stream = sink->handlers->created(sink->context, file, error);
    if (!sink->stream)
        return;
    merge_move(&sink->merge, &sink->stream->merge);
    sink_say(sink, buffer_text(&sink->own_text));
    buffer_clear(&sink->own_text);
}

static void on_written(void *context, void *source, size_t length)
{
    const struct sink *sink = context;
    if (source)
        sink->handlers->written(sink->context, source, length);
}

static void on_writer_idle(void *context, int error)
{
    struct sink *sink = context;
    if (error)
        sink->handlers->failed(sink->context, error);
    merge_resume(&sink->merge);
    settle(sink);
}

static const struct writer_handlers writer_handlers = {on_created, on_written, on_writer_idle};

static struct sink *create(const struct sink_handlers *handlers, void *context)
{
    static const struct merge_sink merged = {has_room, take_bytes};
    struct sink *sink = memory_new(1, sizeof *sink);
    *sink = (struct sink){.handlers = handlers, .context = context};
    merge_init(&sink->merge, &merged, sink, 0);
    return sink;
}

struct sink *sink_for_stream(int fd, const struct sink_handlers *handlers, void *context)
{
    struct sink *sink = create(handlers, context);
    sink->writer = writer_for_stream(fd, &writer_handlers, sink);
    sink->is_terminal = isatty(fd);
    return sink;
}

struct sink *sink_for_file(const char *path, bool is_one_of_many,
                           const struct sink_handlers *handlers, void *context)
{
    struct sink *sink = create(handlers, context);
    sink->writer = writer_for_file(path, is_one_of_many, &writer_handlers, sink);
    settle(sink);
    return sink;
}

void sink_expect_raw(struct sink *sink)
{
    sink->may_be_raw = sink->is_terminal;
}

struct source *sink_add_source(struct sink *sink, const void *process)
{
    struct source *source = memory_new(1, sizeof *source);
    source->merged =
        (struct merge_source){.merge = &sink->merge, .writer = process, .context = source};
    return source;
}

void sink_remove_source(struct source *source)
{
    struct sink *sink = source->merged.merge->context;
    merge_forget(&source->merged);
    if (sink->broken == source)
        sink->broken = NULL;
    if (sink->unfinished == source) {
        sink->unfinished = &sink->removed;
        sink->cut = sink->cut == MERGE_INTERRUPTED ? MERGE_INTERRUPTED : MERGE_ENDED;
    }
    free(source);
}

void sink_write(struct source *source, const char *bytes, size_t length, enum merge_cut cut)
{
    struct sink *sink = source->merged.merge->context;
    if (sink->stream)
        sink = sink->stream;
    source->merged.merge = &sink->merge;
    buffer_add(&source->merged.held, bytes, length);
    source->merged.cut = cut;
    merge_offer(&source->merged, length);
    settle(sink);
}

void sink_cut_off(struct sink *sink, uint32_t node)
{
    struct merge_source *line_owner = sink->merge.line_owner;
    if (line_owner && line_owner->cut == MERGE_NOT_CUT &&
        ((const struct source *)line_owner->context)->facts.node == node)
        merge_cut(line_owner, MERGE_INTERRUPTED);
    else if (sink->unfinished && sink->cut == MERGE_TOO_LONG &&
             sink->unfinished->facts.node == node)
        sink->cut = MERGE_ENDED;
    settle(sink);
}

void sink_say(struct sink *sink, const char *text)
{
    if (sink->stream)
        sink = sink->stream;
    if (*text)
        buffer_add(&sink->own_text, text, strlen(text));
    settle(sink);
}

size_t sink_backlog(const struct sink *sink)
{
    return (sink->stream ? sink->stream : sink)->own_text.length;
}

void sink_close(struct sink *sink)
{
    sink->wants_closing = true;
    settle(sink);
}

bool sink_is_writing(const struct sink *sink)
{
    return !writer_is_idle(sink->writer);
}

bool sink_is_stuck(struct sink *sink)
{
    return writer_is_stuck(sink->writer);
}

bool sink_discard_if_busy(struct sink *sink)
{
    const bool is_busy = writer_is_busy(sink->writer);
    if (is_busy)
        writer_discard(sink->writer);
    return is_busy;
}
