/* Values as bytes, and back. */
#include "common/pack.h"

#include <endian.h>
#include <string.h>

void pack_u32(struct buffer *out, uint32_t number)
{
    const uint32_t wire = htobe32(number);
    buffer_add(out, &wire, sizeof wire);
}

void pack_u64(struct buffer *out, uint64_t number)
{
    pack_u32(out, (uint32_t)(number >> 32));
    pack_u32(out, (uint32_t)number);
}

void pack_bytes(struct buffer *out, const void *bytes, size_t length)
{
    pack_u32(out, (uint32_t)length);
    buffer_add(out, bytes, length);
}

void pack_text(struct buffer *out, const char *text)
{
    if (!text)
        text = "";
    pack_bytes(out, text, strlen(text) + 1);
}

void pack_list(struct buffer *out, const struct list *list)
{
    pack_u32(out, (uint32_t)list->count);
    for (size_t i = 0; i < list->count; i++)
        pack_text(out, list->items[i]);
}

struct unpack unpack_buffer(const struct buffer *buffer)
{
    return (struct unpack){.at = buffer_text(buffer), .left = buffer->length};
}

static bool require(struct unpack *in, bool condition)
{
    if (!condition)
        *in = (struct unpack){.at = "", .failed = true, .ran_out = in->ran_out};
    return !in->failed;
}

static struct unpack take(struct unpack *in, size_t length)
{
    in->ran_out |= !in->failed && length > in->left;
    if (!require(in, length <= in->left))
        return *in;
    const struct unpack taken = {.at = in->at, .left = length};
    in->at += length;
    in->left -= length;
    return taken;
}

uint32_t unpack_u32(struct unpack *in)
{
    uint32_t wire = 0;
    const struct unpack field = take(in, sizeof wire);
    if (!field.failed)
        memcpy(&wire, field.at, sizeof wire);
    return be32toh(wire);
}

uint64_t unpack_u64(struct unpack *in)
{
    const uint64_t high = unpack_u32(in);
    return high << 32 | unpack_u32(in);
}

uint32_t unpack_below(struct unpack *in, size_t limit)
{
    const uint32_t number = unpack_u32(in);
    return require(in, number < limit) ? number : 0;
}

uint32_t unpack_count(struct unpack *in)
{
    return unpack_below(in, in->left / 4);
}

struct unpack unpack_bytes(struct unpack *in)
{
    return take(in, unpack_u32(in));
}

const char *unpack_text(struct unpack *in)
{
    const struct unpack text = unpack_bytes(in);
    return require(in, text.left > 0 && text.at[text.left - 1] == '\0') ? text.at : "";
}

void unpack_exactly(struct unpack *in, void *bytes, size_t length)
{
    const struct unpack field = unpack_bytes(in);
    if (require(in, field.left == length))
        memcpy(bytes, field.at, length);
}

void unpack_list(struct unpack *in, struct list *list)
{
    for (uint32_t left = unpack_count(in); left > 0 && !in->failed; left--)
        list_add(list, unpack_text(in));
}
