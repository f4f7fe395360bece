/* A place that output goes to. */
#include "launcher/console/outlet.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/console/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

struct outlet {
    char *name;
    const struct outlet_handlers *handlers;
    struct merge merge;
    struct writer *writer; /* NULL for a file, which is written at once */
    bool is_terminal;
    const struct tap *unfinished; /* whose line the output stands in */
    bool interrupted;             /* that line was cut short for the sake of others */
};

static struct {
    struct outlet *streams[STREAM_COUNT];
    void *files;          /* a tsearch tree */
    size_t bytes_waiting; /* in all taps together */
} outlets;

/* Plain output stays byte for byte as it was written, unless that would tear a line. */
static bool needs_new_line(const struct outlet *outlet, const struct tap *tap)
{
    const struct tap *other = outlet->unfinished;
    if (!other || other == tap)
        return false;
    return tap->label || tap->starts_own_line ||
           (other->source.writer != tap->source.writer &&
            (outlet->is_terminal || outlet->interrupted));
}

static void add_labelled(struct buffer *out, const struct tap *tap, const struct buffer *bytes,
                         bool mid_line)
{
    struct buffer label = {0};
    label_expand(&label, tap->label, &tap->facts);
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

static struct buffer dress(struct outlet *outlet, const struct tap *tap, struct buffer bytes)
{
    struct buffer out = {0};
    const bool continues = outlet->unfinished == tap;
    if (needs_new_line(outlet, tap))
        buffer_add(&out, "\n", 1);
    outlet->unfinished = bytes.bytes[bytes.length - 1] == '\n' || tap->starts_own_line ? NULL : tap;
    if (!tap->label && out.length == 0)
        return bytes;
    if (tap->label)
        add_labelled(&out, tap, &bytes, continues);
    else
        buffer_add(&out, bytes.bytes, bytes.length);
    buffer_clear(&bytes);
    return out;
}

/* Files are opened for each write, because there may be more of them than descriptors. */
static int write_file(const char *path, int flags, const struct buffer *bytes)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    if (fd < 0)
        return errno;
    const int cause = file_write_all(fd, bytes->bytes, bytes->length) < 0 ? errno : 0;
    return close(fd) < 0 ? errno : cause;
}

static void take_bytes(void *context, struct merge_source *source, struct buffer bytes,
                       enum merge_cut cut)
{
    struct outlet *outlet = context;
    struct tap *tap = source->context;
    const size_t length = bytes.length;
    outlets.bytes_waiting -= length;
    struct buffer dressed = length ? dress(outlet, tap, bytes) : bytes;
    outlet->interrupted = cut == MERGE_INTERRUPTED;
    if (outlet->writer) {
        const int fd = tap->facts.stream == STREAM_STDOUT ? STDOUT_FILENO : STDERR_FILENO;
        writer_add(outlet->writer, fd, dressed, tap, length);
        return;
    }
    const int error = write_file(outlet->name, O_APPEND, &dressed);
    buffer_clear(&dressed);
    outlet->handlers->written(tap, length);
    outlet->handlers->idle(outlet->name, error);
}

static bool has_room(void *context)
{
    const struct outlet *outlet = context;
    return !outlet->writer || !writer_is_busy(outlet->writer);
}

static struct outlet *create(const char *name, const struct outlet_handlers *handlers)
{
    static const struct merge_sink sink = {has_room, take_bytes};
    struct outlet *outlet = memory_new(1, sizeof *outlet);
    *outlet = (struct outlet){.name = text_copy(name), .handlers = handlers};
    merge_init(&outlet->merge, &sink, outlet, 0);
    return outlet;
}

static void on_written(void *owner, size_t length)
{
    const struct tap *tap = owner;
    const struct outlet *outlet = tap->source.merge->context;
    outlet->handlers->written(owner, length);
}

static void on_writer_idle(void *context, int error)
{
    struct outlet *outlet = context;
    merge_resume(&outlet->merge);
    outlet->handlers->idle(outlet->name, error);
}

struct outlet *outlet_for_stream(enum stream stream, const struct outlet_handlers *handlers)
{
    static const struct writer_handlers writer_handlers = {on_written, on_writer_idle};
    struct outlet *outlet = create(stream == STREAM_STDOUT ? "stdout" : "stderr", handlers);
    outlet->writer = writer_create(&writer_handlers, outlet);
    outlet->is_terminal = isatty(stream == STREAM_STDOUT ? STDOUT_FILENO : STDERR_FILENO);
    outlets.streams[stream] = outlet;
    return outlet;
}

static int by_name(const void *one, const void *other)
{
    return strcmp(((const struct outlet *)one)->name, ((const struct outlet *)other)->name);
}

struct outlet *outlet_for_file(const char *path, const struct outlet_handlers *handlers,
                               struct error *error)
{
    struct outlet *const *known =
        tfind(&(struct outlet){.name = (char *)path}, &outlets.files, by_name);
    if (known)
        return *known;
    const int cause =
        file_make_parents(path) < 0 ? errno : write_file(path, O_TRUNC, &(struct buffer){0});
    if (cause) {
        error_set(error, "cannot create %s: %s", path, strerror(cause));
        return NULL;
    }
    struct outlet *outlet = create(path, handlers);
    tsearch(outlet, &outlets.files, by_name);
    return outlet;
}

struct tap *outlet_add_tap(struct outlet *outlet, const void *writer)
{
    struct tap *tap = memory_new(1, sizeof *tap);
    tap->source = (struct merge_source){.merge = &outlet->merge, .writer = writer, .context = tap};
    return tap;
}

void outlet_pour(struct tap *tap, const char *bytes, size_t length, enum merge_cut cut)
{
    buffer_add(&tap->source.held, bytes, length);
    outlets.bytes_waiting += length;
    tap->source.cut = cut;
    merge_offer(&tap->source, length);
}

void outlet_cut_off(struct outlet *outlet, uint32_t node)
{
    struct merge_source *floor = outlet->merge.floor;
    if (floor && floor->cut == MERGE_NOT_CUT &&
        ((const struct tap *)floor->context)->facts.node == node)
        merge_cut(floor, MERGE_INTERRUPTED);
}

void outlet_discard_if_stuck(struct outlet *outlet)
{
    if (writer_is_busy(outlet->writer))
        writer_discard(outlet->writer);
}

bool outlet_is_mid_line(const struct outlet *outlet)
{
    return outlet->unfinished != NULL;
}

bool outlet_is_abandoned(const struct outlet *outlet)
{
    return writer_is_discarding(outlet->writer);
}

bool outlet_all_are_idle(void)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        if (outlets.streams[stream] && !writer_is_empty(outlets.streams[stream]->writer))
            return false;
    return outlets.bytes_waiting == 0;
}
