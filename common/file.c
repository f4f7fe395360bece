/* Blocking work on files and descriptors. */
#include "common/file.h"

#include "common/pack.h"
#include "common/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 16 * 1024, OPEN_DIRECTORIES = 16, LOW_DESCRIPTORS = 40 };

static ssize_t read_some(int fd, size_t most, struct buffer *out)
{
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(out, most), most));
    buffer_commit(out, got > 0 ? (size_t)got : 0);
    return got;
}

int file_read_to_end(int fd, size_t limit, struct buffer *out)
{
    ssize_t got = 0;
    while ((got = read_some(fd, READ_SIZE, out)) > 0) {
        if (out->length > limit) {
            errno = EFBIG;
            return -1;
        }
    }
    return (int)got;
}

int file_read(const char *path, size_t limit, struct buffer *out)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    const int result = file_read_to_end(fd, limit, out);
    close(fd);
    return result;
}

int file_read_exactly(int fd, size_t length, struct buffer *out)
{
    while (length > 0) {
        const ssize_t got = read_some(fd, length, out);
        if (got == 0)
            errno = EPIPE;
        if (got <= 0)
            return -1;
        length -= (size_t)got;
    }
    return 0;
}

int file_write_all(int fd, const void *bytes, size_t length)
{
    for (const char *at = bytes; length > 0;) {
        const ssize_t written = TEMP_FAILURE_RETRY(write(fd, at, length));
        if (written >= 0) {
            at += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) { /* another process may have made our stdout non-blocking */
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else {
            return -1;
        }
    }
    return 0;
}

int file_read_block(int fd, size_t limit, struct buffer *out)
{
    struct buffer header = {0};
    const int result = file_read_exactly(fd, sizeof(uint32_t), &header);
    struct unpack in = unpack_buffer(&header);
    const uint32_t length = unpack_u32(&in);
    buffer_clear(&header);
    if (result < 0)
        return -1;
    if (length > limit) {
        errno = EFBIG;
        return -1;
    }
    return file_read_exactly(fd, length, out);
}

int file_write_block(int fd, const struct buffer *block)
{
    struct buffer counted = {0};
    pack_bytes(&counted, block->bytes, block->length);
    const int result = file_write_all(fd, counted.bytes, counted.length);
    buffer_clear(&counted);
    return result;
}

char *file_field(const char *path, const char *key)
{
    FILE *file = fopen(path, "re");
    char line[8192];
    const char *value = "";
    while (file && fgets(line, sizeof line, file)) {
        if (text_starts(line, key)) {
            char *rest = line + strlen(key);
            value = text_trim(rest + strspn(rest, " \t:"));
            break;
        }
    }
    if (file)
        fclose(file);
    return text_copy(value);
}

void file_glob(const char *directory, const char *pattern, struct list *paths)
{
    /* Not glob(): it would read the directory's name as a pattern, and cannot link statically. */
    struct dirent **entries = NULL;
    const int count = scandir(directory, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0)
            list_adopt(paths, text_join_path(directory, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int file_make_parents(const char *path)
{
    int result = 0;
    for (size_t end = 1; result == 0 && end < strlen(path); end++) {
        if (path[end] != '/')
            continue;
        char *parent = text_copy_part(path, end);
        if (mkdir(parent, 0777) < 0 && !file_is_directory(parent))
            result = -1;
        free(parent);
    }
    return result;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    if (rmdir(path) < 0 && errno != ENOENT)
        nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void file_set_nonblocking(int fd)
{
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}

int file_move_up(int fd)
{
    const int moved = fd < LOW_DESCRIPTORS ? fcntl(fd, F_DUPFD_CLOEXEC, LOW_DESCRIPTORS) : -1;
    if (moved < 0)
        return fd;
    close(fd);
    return moved;
}

void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void file_open_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            _exit(STATUS_OWN_FAILURE);
}

char *file_beside_self(const char *name)
{
    char self[PATH_MAX] = "";
    const bool known = readlink("/proc/self/exe", self, sizeof self - 1) > 0;
    char *directory = text_directory_name(known ? self : program_invocation_name);
    char *path = text_join_path(directory, name);
    free(directory);
    return path;
}
