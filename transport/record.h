/* Encrypts and authenticates a byte stream as a series of records.
 *
 *   record = length, ciphertext
 *
 * Each direction has its own key, and a record's nonce is its position in the stream, so one that
 * was altered, dropped, reordered or replayed does not open. */
#pragma once

#include "common/buffer.h"
#include "protocol/handshake.h"

#include <event2/buffer.h>

enum { RECORD_OVERHEAD = 20 }; /* the length and the tag */

/* Needs only free(). */
struct records;

struct records *record_create(const struct link_keys *keys);
/* Moves one record's worth of `plain`, if it holds anything, to `wire`. */
void record_seal(struct records *records, struct evbuffer *plain, struct evbuffer *wire);
/* Moves every whole record from `wire` to `plain`. Returns -1 at one that does not open. */
int record_open(struct records *records, struct buffer *wire, struct buffer *plain);
