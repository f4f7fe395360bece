/* Writes to a stream or a file without ever holding up the loop. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"
#include "launcher/console/output_file.h"

struct writer;

struct writer_handlers {
    /* The file exists, or cannot because of `error`. It may be looked at during this call. */
    void (*created)(void *context, const struct output_file *file, int error);
    /* A piece is out of our hands. */
    void (*written)(void *context, void *owner, size_t charge);
    /* All of them are. After an error, whose errno this gives once, the rest is dropped. */
    void (*idle)(void *context, int error);
};

struct writer *writer_for_stream(int fd, const struct writer_handlers *handlers, void *context);
/* Borrows the path. It is busy until the file is open. */
struct writer *writer_for_file(const char *path, bool is_one_of_many,
                               const struct writer_handlers *handlers, void *context);

/* Takes over the bytes. Only while it is not busy. Writing starts once the callback returns. */
void writer_add(struct writer *writer, struct buffer bytes, void *owner, size_t charge);
/* Closes the file after what has been added. Only while it is not busy. */
void writer_close(struct writer *writer);
bool writer_is_busy(const struct writer *writer);
/* Has it nothing left to do? */
bool writer_is_idle(const struct writer *writer);
/* Is it still busy with the same batch as at the last call? */
bool writer_is_stuck(struct writer *writer);

/* Stops waiting for the reader, and drops everything from now on. */
void writer_discard(struct writer *writer);
