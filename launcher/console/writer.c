/* Writes without holding up the loop: pieces are gathered into a batch, which a worker writes. */
#include "launcher/console/writer.h"

#include "common/file.h"
#include "common/memory.h"
#include "launcher/console/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

enum { BULK = 60 * 1024, WIDE_PIPE = 1024 * 1024 };

struct piece {
    int fd;
    struct buffer bytes;
    void *owner;
    size_t charge;
};

struct writer {
    const struct writer_handlers *handlers;
    void *context;
    struct worker *worker;
    struct watch *start;
    struct piece *batch; /* the worker's while it is busy */
    size_t count;
    int error;
    bool widened;
    bool busy;
    bool discarding;
};

/* A pipe of the usual size makes us and its reader take turns for every 64 KiB. */
static void widen_pipe_for_bulk(struct writer *writer)
{
    if (writer->widened || writer->batch[0].bytes.length < BULK)
        return;
    writer->widened = true;
    if (fcntl(writer->batch[0].fd, F_GETPIPE_SZ) < WIDE_PIPE)
        fcntl(writer->batch[0].fd, F_SETPIPE_SZ, WIDE_PIPE);
}

static void write_batch(void *context)
{
    struct writer *writer = context;
    widen_pipe_for_bulk(writer);
    for (const struct piece *piece = writer->batch;
         piece < writer->batch + writer->count && !writer->error; piece++)
        if (file_write_all(piece->fd, piece->bytes.bytes, piece->bytes.length) < 0)
            writer->error = errno;
}

static void acknowledge_batch(const struct writer *writer)
{
    for (size_t i = 0; i < writer->count; i++)
        writer->handlers->written(writer->batch[i].owner, writer->batch[i].charge);
}

static void on_batch_written(void *context)
{
    struct writer *writer = context;
    if (writer->discarding)
        return;
    acknowledge_batch(writer);
    while (writer->count > 0)
        buffer_clear(&writer->batch[--writer->count].bytes);
    writer->busy = false;
    writer->discarding = writer->error != 0;
    writer->handlers->idle(writer->context, writer->error);
}

static void on_start(void *context)
{
    struct writer *writer = context;
    if (!writer->worker)
        writer->worker = worker_create(write_batch, on_batch_written, writer);
    writer->busy = true;
    if (writer->worker) {
        worker_run(writer->worker);
        return;
    }
    /* The ranks have used up the limit on processes. Waiting here beats losing their output. */
    write_batch(writer);
    on_batch_written(writer);
}

struct writer *writer_create(const struct writer_handlers *handlers, void *context)
{
    struct writer *writer = memory_new(1, sizeof *writer);
    *writer = (struct writer){
        .handlers = handlers, .context = context, .start = loop_timer(on_start, writer)};
    return writer;
}

void writer_add(struct writer *writer, int fd, struct buffer bytes, void *owner, size_t charge)
{
    if (writer->discarding) {
        buffer_clear(&bytes);
        writer->handlers->written(owner, charge);
        return;
    }
    writer->batch = memory_grow(writer->batch, writer->count, sizeof *writer->batch);
    writer->batch[writer->count++] = (struct piece){fd, bytes, owner, charge};
    loop_trigger(writer->start);
}

bool writer_is_busy(const struct writer *writer)
{
    return writer->busy && !writer->discarding;
}

bool writer_is_empty(const struct writer *writer)
{
    return writer->count == 0 || writer->discarding;
}

bool writer_is_discarding(const struct writer *writer)
{
    return writer->discarding;
}

void writer_discard(struct writer *writer)
{
    if (writer->discarding)
        return;
    writer->discarding = true;
    acknowledge_batch(writer);
    writer->handlers->idle(writer->context, 0);
}
