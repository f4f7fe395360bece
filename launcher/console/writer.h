/* Writes to the launcher's stdout or stderr without ever holding up the loop. */
#ifndef LAUNCHER_CONSOLE_WRITER_H
#define LAUNCHER_CONSOLE_WRITER_H

#include "common/buffer.h"

#include <stdbool.h>

struct writer;

struct writer_handlers {
    /* A piece is out of our hands. */
    void (*written)(void *owner, size_t charge);
    /* All of them are. After an error, whose errno this gives once, the rest is dropped. */
    void (*idle)(void *context, int error);
};

struct writer *writer_create(const struct writer_handlers *handlers, void *context);
/* Takes over the bytes. Only while it is not busy. Writing starts once the callback returns. */
void writer_add(struct writer *writer, int fd, struct buffer bytes, void *owner, size_t charge);
bool writer_is_busy(const struct writer *writer);
bool writer_is_empty(const struct writer *writer);
/* Stops waiting for the reader, and drops everything from now on. */
void writer_discard(struct writer *writer);
bool writer_is_discarding(const struct writer *writer);

#endif
