/* Blocking work on files and descriptors. */
#include "common/file.h"

#include "common/pack.h"
#include "common/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 16 * 1024, DEEPEST_TREE = PATH_MAX / 2, LOW_DESCRIPTORS = 40 };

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

int file_replace(const char *path, const char *text, mode_t umask)
{
    struct stat status = {.st_mode = DEFFILEMODE & ~umask};
    stat(path, &status);
    char *real = realpath(path, NULL);
    char *draft = text_format("%s.XXXXXX", real ? real : path);
    int fd = mkostemp(draft, O_CLOEXEC);
    const bool is_done = fd >= 0 && fchmod(fd, status.st_mode & ACCESSPERMS) == 0 &&
                         file_write_all(fd, text, strlen(text)) == 0 && fsync(fd) == 0 &&
                         rename(draft, real ? real : path) == 0;
    const int cause = errno;
    if (fd >= 0 && !is_done)
        unlink(draft);
    file_close(&fd);
    free(draft);
    free(real);
    errno = cause;
    return is_done ? 0 : -1;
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
        struct stat made;
        if (mkdir(parent, 0777) < 0)
            result = file_is_directory(parent) ? 0 : -1;
        else if (stat(parent, &made) == 0 && (made.st_mode & S_IRWXU) != S_IRWXU)
            chmod(parent, made.st_mode | S_IRWXU); /* the umask would keep us out */
        free(parent);
    }
    return result;
}

/* Opens a directory that is about to be emptied, whatever its permissions were. */
static DIR *open_for_removal(int parent, const char *name)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(parent, name, flags);
    if (fd < 0 && errno == EACCES && fchmodat(parent, name, S_IRWXU, 0) == 0)
        fd = openat(parent, name, flags);
    fchmod(fd, S_IRWXU);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        file_close(&fd);
    return directory;
}

/* It enters only a directory that rmdir has called not empty. For any mount point, even of a bind
 * mount or a hung file system, rmdir says EBUSY instead. */
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_TREE bounds it
static void remove_tree_at(int parent, const char *name, const char *last, int depth)
{
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0 ||
        (errno == ENOTDIR && unlinkat(parent, name, 0) == 0))
        return;
    const bool is_full = (errno == ENOTEMPTY || errno == EEXIST) && depth < DEEPEST_TREE;
    DIR *directory = is_full ? open_for_removal(parent, name) : NULL;
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (!text_matches(entry->d_name, ". ..") && !text_equal(entry->d_name, last) &&
            (entry->d_type == DT_DIR || unlinkat(dirfd(directory), entry->d_name, 0) < 0))
            remove_tree_at(dirfd(directory), entry->d_name, NULL, depth + 1);
    if (last)
        unlinkat(dirfd(directory), last, 0);
    closedir(directory);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void file_remove_tree(const char *path)
{
    remove_tree_at(AT_FDCWD, path, NULL, 0);
}

void file_remove_marked_tree(const char *path, const char *marker)
{
    remove_tree_at(AT_FDCWD, path, marker, 0);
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
    static char self[PATH_MAX];
    const bool known = *self || readlink("/proc/self/exe", self, sizeof self - 1) > 0;
    char *directory = text_directory_name(known ? self : program_invocation_name);
    char *path = text_join_path(directory, name);
    free(directory);
    return path;
}
