/* Each piece in the file tells where the next of its stream is, so no index grows in memory. The
 * file's end is gathered in memory, and written on a thread, since TMPDIR may hang. */
#include "launcher/console/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/thread.h"

enum {
    LONGEST_HEAD = 16 * 1024,
    MEMORY_BUDGET = 8 * 1024 * 1024,
    BATCH_SIZE = 1024 * 1024,
    WRITE_TIMEOUT = 5
};

struct piece {
    uint64_t next; /* 0 for none */
    uint64_t length;
};

/* What is not in the file yet. */
struct spool_batch {
    int fd; /* -1 until the file exists */
    uint64_t place;
    struct buffer bytes;
    struct piece_link {
        uint64_t piece; /* an earlier batch's */
        uint64_t next;
    } * links;
    size_t link_count;
    int error;
};

const char *spool_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

static int create_file(void)
{
    char *path = text_join_path(spool_directory(), "minirun-fold.XXXXXX");
    const int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

static int write_at(int fd, uint64_t place, const void *bytes, size_t length)
{
    return lseek(fd, (off_t)place, SEEK_SET) < 0 ? -1 : file_write_all(fd, bytes, length);
}

static void write_batch(void *context)
{
    struct spool_batch *batch = context;
    if (batch->fd < 0)
        batch->fd = create_file();
    int result = batch->fd < 0
                     ? -1
                     : write_at(batch->fd, batch->place, batch->bytes.bytes, batch->bytes.length);
    for (size_t i = 0; i < batch->link_count && result == 0; i++)
        result = write_at(batch->fd, batch->links[i].piece + offsetof(struct piece, next),
                          &batch->links[i].next, sizeof(uint64_t));
    batch->error = result < 0 ? errno : 0;
}

static int flush(struct spool *spool)
{
    struct spool_batch *batch = spool->batch;
    spool->is_hung = !thread_run_within(WRITE_TIMEOUT, write_batch, batch);
    if (spool->is_hung || batch->error) {
        errno = spool->is_hung ? ETIMEDOUT : batch->error;
        return -1;
    }
    batch->place += batch->bytes.length;
    buffer_clear(&batch->bytes);
    batch->link_count = 0;
    return 0;
}

static void link_piece(struct spool_batch *batch, uint64_t piece, uint64_t next)
{
    if (piece >= batch->place) {
        memcpy(batch->bytes.bytes + (piece - batch->place) + offsetof(struct piece, next), &next,
               sizeof next);
        return;
    }
    batch->links = memory_grow(batch->links, batch->link_count, sizeof *batch->links);
    batch->links[batch->link_count++] = (struct piece_link){piece, next};
}

int spool_add(struct spool *spool, struct spool_stream *stream, const char *bytes, size_t length)
{
    if (!stream->first_piece && stream->head.length + length <= LONGEST_HEAD &&
        spool->bytes_in_memory + length <= MEMORY_BUDGET) {
        buffer_add(&stream->head, bytes, length);
        spool->bytes_in_memory += length;
        return 0;
    }
    if (!spool->batch) {
        spool->batch = memory_new(1, sizeof *spool->batch);
        *spool->batch = (struct spool_batch){.fd = -1, .place = sizeof(struct piece)};
    }
    struct spool_batch *batch = spool->batch;
    const uint64_t place = batch->place + batch->bytes.length;
    buffer_add(&batch->bytes, &(struct piece){.length = length}, sizeof(struct piece));
    buffer_add(&batch->bytes, bytes, length);
    if (stream->last_piece)
        link_piece(batch, stream->last_piece, place);
    stream->first_piece = stream->first_piece ? stream->first_piece : place;
    stream->last_piece = place;
    return batch->fd >= 0 && batch->bytes.length < BATCH_SIZE ? 0 : flush(spool);
}

static uint64_t find_link(const struct spool_batch *batch, uint64_t piece)
{
    for (size_t i = 0; i < batch->link_count; i++)
        if (batch->links[i].piece == piece)
            return batch->links[i].next;
    return 0;
}

/* Advances `place` to the stream's next piece. */
static int read_from_file(const struct spool_batch *batch, uint64_t *place, struct buffer *bytes)
{
    struct piece piece;
    if (lseek(batch->fd, (off_t)*place, SEEK_SET) < 0 ||
        read(batch->fd, &piece, sizeof piece) != (ssize_t)sizeof piece)
        return -1;
    *place = piece.next ? piece.next : find_link(batch, *place);
    return file_read_exactly(batch->fd, piece.length, bytes);
}

static void read_from_batch(const struct spool_batch *batch, uint64_t *place, struct buffer *bytes)
{
    struct piece piece;
    const char *at = batch->bytes.bytes + (*place - batch->place);
    memcpy(&piece, at, sizeof piece);
    buffer_add(bytes, at + sizeof piece, piece.length);
    *place = piece.next;
}

int spool_read(const struct spool *spool, const struct spool_stream *stream,
               spool_reader *read_piece, void *context)
{
    if (stream->head.length > 0)
        read_piece(context, stream->head.bytes, stream->head.length);
    int result = 0;
    for (uint64_t place = spool->is_hung ? 0 : stream->first_piece; place && result == 0;) {
        struct buffer bytes = {0};
        if (place < spool->batch->place)
            result = read_from_file(spool->batch, &place, &bytes);
        else
            read_from_batch(spool->batch, &place, &bytes);
        if (result == 0)
            read_piece(context, bytes.bytes, bytes.length);
        buffer_clear(&bytes);
    }
    return result;
}
