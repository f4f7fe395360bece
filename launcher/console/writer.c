/* Pieces are gathered into a batch, which a thread writes. stdout and stderr have a thread each, so
 * that no number of stalled files can hold them up. Files share a pool. */
#include "launcher/console/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "common/file.h"
#include "common/memory.h"
#include "common/task.h"
#include "common/thread.h"

enum { BULK = 60 * 1024, WIDE_PIPE = 1024 * 1024 };

struct piece {
    struct buffer bytes;
    void *owner;
    size_t charge;
};

struct writer {
    const struct writer_handlers *handlers;
    void *context;
    struct worker *worker;
    struct watch *start;
    bool is_stream;
    bool has_work;
    bool busy;
    bool was_seen_busy; /* with this batch */
    bool discarding;

    /* The thread's while it is busy */
    struct output_file file;
    struct piece *batch;
    size_t count;
    int error;
    bool widened;
};

/* A pipe of the usual size makes us and its reader take turns for every 64 KiB. */
static void widen_pipe_for_bulk(struct writer *writer)
{
    if (writer->widened || writer->count == 0 || writer->batch[0].bytes.length < BULK)
        return;
    writer->widened = true;
    if (fcntl(writer->file.fd, F_GETPIPE_SZ) < WIDE_PIPE)
        fcntl(writer->file.fd, F_SETPIPE_SZ, WIDE_PIPE);
}

static void write_batch(void *context)
{
    struct writer *writer = context;
    if ((writer->error = output_file_open(&writer->file)))
        return;
    if (writer->is_stream)
        widen_pipe_for_bulk(writer);
    for (size_t i = 0; i < writer->count && !writer->error; i++) {
        const struct buffer *bytes = &writer->batch[i].bytes;
        if (file_write_all(writer->file.fd, bytes->bytes, bytes->length) < 0)
            writer->error = errno;
    }
    const int error = output_file_release(&writer->file);
    if (!writer->error)
        writer->error = error;
}

static void acknowledge_batch(const struct writer *writer)
{
    for (size_t i = 0; i < writer->count; i++)
        writer->handlers->written(writer->context, writer->batch[i].owner, writer->batch[i].charge);
}

static void become_idle(struct writer *writer, int error)
{
    writer->busy = writer->has_work = writer->was_seen_busy = false;
    writer->handlers->idle(writer->context, error);
}

static void on_batch_written(void *context)
{
    struct writer *writer = context;
    if (writer->discarding)
        return;
    acknowledge_batch(writer);
    while (writer->count > 0)
        buffer_clear(&writer->batch[--writer->count].bytes);
    writer->discarding = writer->error != 0;
    become_idle(writer, writer->error);
}

static void on_start(void *context)
{
    struct writer *writer = context;
    writer->busy = true;
    if (writer->is_stream && !writer->worker)
        writer->worker = worker_create(write_batch, on_batch_written, writer);
    if (writer->worker)
        worker_run(writer->worker);
    else
        task_run(write_batch, on_batch_written, writer);
}

static struct writer *create(struct output_file file, const struct writer_handlers *handlers,
                             void *context)
{
    struct writer *writer = memory_new(1, sizeof *writer);
    *writer = (struct writer){.handlers = handlers,
                              .context = context,
                              .start = loop_timer(on_start, writer),
                              .file = file};
    return writer;
}

struct writer *writer_for_stream(int fd, const struct writer_handlers *handlers, void *context)
{
    struct writer *writer =
        create((struct output_file){.fd = fd, .is_inherited = true}, handlers, context);
    writer->is_stream = true;
    return writer;
}

static void create_file(void *context)
{
    struct writer *writer = context;
    writer->error = output_file_create(&writer->file);
}

static void on_file_created(void *context)
{
    struct writer *writer = context;
    if (writer->discarding)
        return;
    writer->discarding = writer->error != 0;
    writer->handlers->created(writer->context, &writer->file, writer->error);
    /* Even if nothing is ever written, the reader must get its end of file. */
    if (writer->file.awaits_reader)
        on_start(writer);
    else
        become_idle(writer, 0);
}

struct writer *writer_for_file(const char *path, bool is_one_of_many,
                               const struct writer_handlers *handlers, void *context)
{
    struct writer *writer =
        create((struct output_file){.path = path, .is_one_of_many = is_one_of_many, .fd = -1},
               handlers, context);
    writer->busy = writer->has_work = true;
    task_run(create_file, on_file_created, writer);
    return writer;
}

void writer_add(struct writer *writer, struct buffer bytes, void *owner, size_t charge)
{
    if (writer->discarding) {
        buffer_clear(&bytes);
        writer->handlers->written(writer->context, owner, charge);
        return;
    }
    writer->batch = memory_grow(writer->batch, writer->count, sizeof *writer->batch);
    writer->batch[writer->count++] = (struct piece){bytes, owner, charge};
    writer->has_work = true;
    loop_trigger(writer->start);
}

void writer_close(struct writer *writer)
{
    if (writer->discarding)
        return;
    writer->file.stays_open = false;
    writer->has_work = true;
    loop_trigger(writer->start);
}

bool writer_is_busy(const struct writer *writer)
{
    return writer->busy && !writer->discarding;
}

bool writer_is_idle(const struct writer *writer)
{
    return !writer->has_work;
}

bool writer_is_stuck(struct writer *writer)
{
    const bool is_stuck = writer->was_seen_busy;
    writer->was_seen_busy = writer_is_busy(writer);
    return is_stuck;
}

void writer_discard(struct writer *writer)
{
    if (writer->discarding)
        return;
    writer->discarding = true;
    loop_stop(writer->start);
    acknowledge_batch(writer);
    become_idle(writer, 0);
}
