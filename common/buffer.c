/* A growing run of bytes. */
#include "common/buffer.h"

#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *buffer_reserve(struct buffer *buffer, size_t length)
{
    const size_t needed = buffer->length + length + 1;
    if (!buffer->bytes || needed > buffer->capacity) {
        buffer->capacity = needed + buffer->length / 2 + 32;
        buffer->bytes = memory_resize(buffer->bytes, buffer->capacity, 1);
        buffer->bytes[buffer->length] = '\0';
    }
    return buffer->bytes + buffer->length;
}

void buffer_commit(struct buffer *buffer, size_t length)
{
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer_commit(buffer, length);
}

void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char short_text[256];
    const int length = vsnprintf(short_text, sizeof short_text, format, arguments);
    if (length > 0 && (size_t)length < sizeof short_text) {
        buffer_add(buffer, short_text, (size_t)length);
    } else if (length > 0) {
        vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format, again);
        buffer_commit(buffer, (size_t)length);
    }
    va_end(again);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

void buffer_separate(struct buffer *buffer, const char *separator)
{
    if (buffer->length)
        buffer_add(buffer, separator, strlen(separator));
}

struct buffer buffer_split(struct buffer *buffer, size_t length)
{
    /* The front is usually the large part, so it keeps the storage and the rest is copied. */
    struct buffer front = *buffer;
    *buffer = (struct buffer){0};
    if (front.bytes) {
        buffer_add(buffer, front.bytes + length, front.length - length);
        front.length = length;
        front.bytes[length] = '\0';
    }
    return front;
}

void buffer_drop(struct buffer *buffer, size_t length)
{
    if (length == buffer->length) {
        buffer_clear(buffer);
    } else if (length > 0) {
        buffer->length -= length;
        memmove(buffer->bytes, buffer->bytes + length, buffer->length + 1);
    }
}

void buffer_add_tail(struct buffer *buffer, const void *bytes, size_t length, size_t limit)
{
    const size_t skipped = length > limit ? length - limit : 0;
    buffer_add(buffer, (const char *)bytes + skipped, length - skipped);
    if (buffer->length > limit)
        buffer_drop(buffer, buffer->length - limit);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->bytes ? buffer->bytes : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->bytes ? buffer->bytes : memory_new(1, 1);
    *buffer = (struct buffer){0};
    return text;
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
