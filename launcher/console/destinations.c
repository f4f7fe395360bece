/* All the places that output goes to. */
#include "launcher/console/destinations.h"

#include <errno.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/limit.h"
#include "common/memory.h"
#include "common/text.h"
#include "protocol/timeouts.h"

/* A write that takes this long has stalled. */
#define STALL_TIME 0.5

static void tell(const struct destination *destination, struct finding *finding)
{
    destination->all->handlers->failed(destination->all->context, finding);
}

static void keep_failure(struct destination *file, const char *reason)
{
    if (!file->failure)
        file->failure = text_format("cannot write %s to %s: %s", file->what, file->name, reason);
}

static void end_creation(struct destination *file)
{
    file->all->creating -= file->is_creating;
    file->is_creating = false;
    file->all->handlers->idle(file->all->context);
}

static struct finding *describe_creation_error(const struct destination *file, int error)
{
    const bool is_late = file->kind == DESTINATION_SPAWNED_FILE;
    return finding_create(is_late ? STAGE_RUN : STAGE_USAGE,
                          is_late ? FINDING_SPAWN_REFUSED : FINDING_USAGE, "",
                          "cannot create %s: %s", file->name, limit_strerror(error));
}

static struct sink *on_created(void *context, const struct output_file *opened, int error)
{
    struct destination *file = context;
    if (error && file->what)
        keep_failure(file, limit_strerror(error));
    else if (error)
        tell(file, describe_creation_error(file, error));
    end_creation(file);
    for (enum stream i = 0; i < STREAM_COUNT && !error && !opened->awaits_reader; i++) {
        const struct destination *stream = file->all->streams[i];
        file->is_stream = stream->device == opened->device && stream->inode == opened->inode;
        if (file->is_stream)
            return stream->sink;
    }
    return NULL;
}

static void on_written(void *context, const struct source *source, size_t length)
{
    const struct destinations *all = ((const struct destination *)context)->all;
    all->handlers->written(all->context, source, length);
}

static void on_failed(void *context, int error)
{
    struct destination *destination = context;
    const char *name = destination->name;
    const char *reason = error == EPIPE ? "its reader has gone" : limit_strerror(error);
    if (destination->what) {
        keep_failure(destination, reason);
    } else if (error == EPIPE && destination->kind == DESTINATION_STREAM) {
        struct finding *failure = finding_create(STAGE_RUN, FINDING_OUTPUT_CLOSED, name,
                                                 "the reader of %s has gone", name);
        failure->status = STATUS_SIGNAL_BASE + SIGPIPE;
        tell(destination, failure);
    } else {
        tell(destination, finding_create(STAGE_RUN, FINDING_OUTPUT_LOST, name,
                                         "cannot write to %s: %s", name, reason));
    }
}

static void on_busy(void *context, bool is_busy)
{
    struct destinations *all = ((const struct destination *)context)->all;
    if (is_busy)
        all->busy++;
    else if (--all->busy == 0)
        all->handlers->idle(all->context);
}

static const struct sink_handlers sink_handlers = {on_created, on_written, on_failed, on_busy};

static struct destination *add(struct destinations *all, const char *name,
                               enum destination_kind kind)
{
    struct destination *destination = memory_new(1, sizeof *destination);
    *destination = (struct destination){.all = all, .name = text_copy(name), .kind = kind};
    all->each = memory_grow(all->each, all->count, sizeof(struct destination *));
    all->each[all->count++] = destination;
    return destination;
}

static struct destination *add_stream(struct destinations *all, int fd, const char *name)
{
    struct stat status = {0};
    const bool is_known = fstat(fd, &status) == 0;
    struct destination *out = all->streams[STREAM_STDOUT];
    if (is_known && out && out->device == status.st_dev && out->inode == status.st_ino)
        return out;
    struct destination *stream = add(all, name, DESTINATION_STREAM);
    stream->is_stream = true;
    stream->device = status.st_dev;
    stream->inode = status.st_ino;
    stream->sink = sink_for_stream(fd, &sink_handlers, stream);
    return stream;
}

void destinations_init(struct destinations *all, const struct destinations_handlers *handlers,
                       void *context)
{
    *all = (struct destinations){.handlers = handlers, .context = context};
    all->streams[STREAM_STDOUT] = add_stream(all, STDOUT_FILENO, "stdout");
    all->streams[STREAM_STDERR] = add_stream(all, STDERR_FILENO, "stderr");
}

static struct destination *add_file(struct destinations *all, const char *path,
                                    enum destination_kind kind, const char *what)
{
    struct destination *file = add(all, path, kind);
    file->what = what;
    file->is_creating = true;
    all->creating++;
    file->sink = sink_for_file(file->name, !what, &sink_handlers, file);
    return file;
}

static int by_name(const void *one, const void *other)
{
    return strcmp(((const struct destination *)one)->name,
                  ((const struct destination *)other)->name);
}

struct destination *destinations_for_ranks(struct destinations *all, const char *path,
                                           enum destination_kind kind)
{
    struct destination *const *known =
        tfind(&(struct destination){.name = (char *)path}, &all->by_name, by_name);
    if (known)
        return *known;
    struct destination *file = add_file(all, path, kind, NULL);
    tsearch(file, &all->by_name, by_name);
    return file;
}

struct destination *destinations_for_own_text(struct destinations *all, const char *path,
                                              const char *what)
{
    return add_file(all, path, DESTINATION_FILE, what);
}

void destinations_give_up(struct destination *file, const char *reason)
{
    keep_failure(file, reason);
    sink_discard_if_busy(file->sink);
}

/* Whoever does not read stdout knows it. A file that hangs may be news. */
static void discard(struct destination *destination)
{
    const char *reason = destination->is_creating ? "opening it hangs" : "it takes no more output";
    if (!sink_discard_if_busy(destination->sink) || destination->is_stream)
        return;
    if (destination->what)
        keep_failure(destination, reason);
    else
        tell(destination,
             finding_as_warning(finding_create(STAGE_RUN, FINDING_OUTPUT_LOST, destination->name,
                                               "gave up on %s: %s", destination->name, reason)));
    end_creation(destination);
}

void destinations_discard(struct destinations *all)
{
    for (size_t i = 0; i < all->count; i++)
        discard(all->each[i]);
}

static void on_reader_deadline(void *context)
{
    struct destinations *all = context;
    for (size_t i = 0; i < all->count; i++)
        if (sink_is_stuck(all->each[i]->sink))
            discard(all->each[i]);
    loop_start_after(all->reader_deadline, STALL_TIME);
}

void destinations_hurry(struct destinations *all)
{
    if (!all->reader_deadline)
        all->reader_deadline = loop_timer(on_reader_deadline, all);
    loop_start_after(all->reader_deadline, READER_TIMEOUT - STALL_TIME);
}
