/* Reading a file in pieces for many nodes, each at its own pace, while anyone may change it.
 *
 * After each read, the file must still have its inode, its size and its time. Not every change
 * shows in those. So the digest comes from a pass of its own, and a node that gets other bytes in
 * the second pass refuses them. */
#include "launcher/ship/ship_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/file.h"
#include "common/limit.h"
#include "protocol/message.h"

enum { SCAN_PIECE = 256 * 1024 };

static int fail(const struct ship_file *file, struct error *error)
{
    return error_set(error, "cannot ship %s: %s", file->path, limit_strerror(errno));
}

int ship_file_tell_of_change(const struct ship_file *file, struct error *error)
{
    return error_set(error, "cannot ship %s: it has changed since shipping began", file->path);
}

/* It may have become a named pipe, which must not keep us waiting. */
static int open_file(const struct ship_file *file)
{
    return open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

static int open_version(struct ship_file *file, struct error *error)
{
    file->fd = open_file(file);
    if (file->fd < 0 || fstat(file->fd, &file->version) < 0)
        return fail(file, error);
    if (!S_ISREG(file->version.st_mode))
        return error_set(error, "cannot ship %s: it is not a regular file", file->path);
    return 0;
}

static bool is_same_version(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino &&
           one->st_size == other->st_size && one->st_mtim.tv_sec == other->st_mtim.tv_sec &&
           one->st_mtim.tv_nsec == other->st_mtim.tv_nsec;
}

static int read_piece(const struct ship_file *file, int fd, off_t offset, size_t most,
                      struct buffer *out, struct error *error)
{
    const size_t length = MIN((size_t)(file->version.st_size - offset), most);
    const ssize_t got = pread(fd, buffer_reserve(out, length), length, offset);
    struct stat now;
    if (got < 0 || fstat(fd, &now) < 0)
        return fail(file, error);
    if ((size_t)got != length || !is_same_version(&now, &file->version))
        return ship_file_tell_of_change(file, error);
    buffer_commit(out, length);
    return 0;
}

int ship_file_scan(struct ship_file *file, struct error *error)
{
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, NULL, 0, sizeof file->digest);
    int result = open_version(file, error);
    for (off_t offset = 0; result == 0 && offset < file->version.st_size; offset += SCAN_PIECE) {
        struct buffer piece = {0};
        result = read_piece(file, file->fd, offset, SCAN_PIECE, &piece, error);
        crypto_generichash_update(&hash, (const uint8_t *)piece.bytes, piece.length);
        buffer_clear(&piece);
    }
    crypto_generichash_final(&hash, file->digest, sizeof file->digest);
    if (!file->stays_open)
        file_close(&file->fd);
    return result;
}

int ship_file_read(const struct ship_file *file, off_t offset, size_t most, struct buffer *out,
                   struct error *error)
{
    if (file->fd >= 0)
        return read_piece(file, file->fd, offset, most, out, error);
    int fd = open_file(file);
    const int result = fd < 0 ? fail(file, error) : read_piece(file, fd, offset, most, out, error);
    file_close(&fd);
    return result;
}

int ship_file_read_whole(const char *path, size_t limit, struct buffer *out, struct error *error)
{
    struct ship_file file = {.path = (char *)path};
    int result = open_version(&file, error);
    if (result == 0 && (size_t)file.version.st_size > limit)
        result = error_set(error,
                           "cannot ship %s: it has %jd bytes, but the limit for one of minirun's "
                           "own files is %zu",
                           path, (intmax_t)file.version.st_size, limit);
    if (result == 0)
        result = read_piece(&file, file.fd, 0, limit, out, error);
    file_close(&file.fd);
    return result;
}

struct buffer ship_file_pack_piece(const struct ship_file *file, off_t offset,
                                   const struct buffer *piece)
{
    const bool is_last = offset + (off_t)piece->length == file->version.st_size;
    return message_file_pack(&(struct message_file){
        .name = file->name,
        .executable = file->executable,
        .digest = {.at = (const char *)file->digest, .left = is_last ? sizeof file->digest : 0},
        .piece = unpack_buffer(piece)});
}
