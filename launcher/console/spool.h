/* Keeps many streams of bytes in bounded memory. Short ones stay in memory, and the rest go to one
 * file in TMPDIR that has no name. */
#pragma once

#include "common/buffer.h"

#include <stdbool.h>
#include <stdint.h>

/* Both start zeroed. */
struct spool {
    struct spool_batch *batch; /* NULL until a stream outgrows its head */
    bool is_hung;              /* the batch is then its thread's, and only the heads are left */
    size_t bytes_in_memory;
};

struct spool_stream {
    struct buffer head;
    uint64_t first_piece; /* places in the file, which are never 0 */
    uint64_t last_piece;
};

const char *spool_directory(void);
/* These fail with errno set. Add nothing after a failure. */
int spool_add(struct spool *spool, struct spool_stream *stream, const char *bytes, size_t length);
typedef void spool_reader(void *context, const char *bytes, size_t length);
int spool_read(const struct spool *spool, const struct spool_stream *stream,
               spool_reader *read_piece, void *context);
