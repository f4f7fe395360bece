/* A growing run of bytes. A zeroed struct is an empty buffer. A NUL always follows the bytes, so
 * a buffer also builds strings. */
#pragma once

#include "common/error.h"

#include <stdarg.h>
#include <stddef.h>

struct buffer {
    char *bytes;
    size_t length;
    size_t capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments);
/* Adds `separator` unless the buffer is empty. */
void buffer_separate(struct buffer *buffer, const char *separator);

/* For read(): reserve space at the end, fill some of it, then commit what was filled. */
char *buffer_reserve(struct buffer *buffer, size_t length);
void buffer_commit(struct buffer *buffer, size_t length);

/* Removes the first `length` bytes and returns them as a buffer of their own. */
struct buffer buffer_split(struct buffer *buffer, size_t length);
void buffer_drop(struct buffer *buffer, size_t length);
/* Adds bytes, then forgets the oldest so that at most `limit` remain. */
void buffer_add_tail(struct buffer *buffer, const void *bytes, size_t length, size_t limit);

/* The contents as a string; never NULL. */
const char *buffer_text(const struct buffer *buffer) __attribute__((returns_nonnull));
/* Hands the contents to the caller as an allocated string and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer) __attribute__((returns_nonnull));
void buffer_clear(struct buffer *buffer);
