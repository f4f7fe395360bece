/* Values as bytes, for everything that minirun's programs tell each other. Numbers are
 * big-endian; everything else is counted.
 *
 * Every bounds check is here. Reading past the end sets `failed` and yields zeros and empty
 * strings from then on, so a caller reads all its fields and checks once. */
#pragma once

#include "common/buffer.h"
#include "common/list.h"

#include <stdint.h>

void pack_u32(struct buffer *out, uint32_t number);
void pack_u64(struct buffer *out, uint64_t number);
void pack_bytes(struct buffer *out, const void *bytes, size_t length);
/* NULL travels as the empty string. */
void pack_text(struct buffer *out, const char *text);
void pack_list(struct buffer *out, const struct list *list);

/* A view of bytes that belong to someone else. */
struct unpack {
    const char *at;
    size_t left;
    bool failed;
    bool ran_out; /* that is why */
};

struct unpack unpack_buffer(const struct buffer *buffer);
uint32_t unpack_u32(struct unpack *in);
uint64_t unpack_u64(struct unpack *in);
/* A number that must be below `limit`, such as an index or an enum. */
uint32_t unpack_below(struct unpack *in, size_t limit);
/* The count of an array whose items take at least four bytes each: safe to allocate for. */
uint32_t unpack_count(struct unpack *in);
/* The next two point into the input. */
struct unpack unpack_bytes(struct unpack *in);
const char *unpack_text(struct unpack *in) __attribute__((returns_nonnull));
/* Copies what pack_bytes wrote; it must be exactly `length` bytes long. */
void unpack_exactly(struct unpack *in, void *bytes, size_t length);
/* Adds to `list`. */
void unpack_list(struct unpack *in, struct list *list);
