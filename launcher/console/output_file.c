/* Opening what the user has named for output. */
#include "launcher/console/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

/* Appending, because two options may name one file. */
enum { MOST_LINKS = 40, WRITING = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY };

/* Follows symbolic links, such as /dev/stdout, until one lies in a process's list of descriptors.
 * Returns its path, allocated, or NULL. */
static char *find_descriptor_link(const char *path)
{
    char *link = text_copy(path);
    char *found = NULL;
    for (int i = 0; i < MOST_LINKS && !found; i++) {
        char target[PATH_MAX] = "";
        if (readlink(link, target, sizeof target - 1) < 0)
            break;
        char *directory = text_directory_name(link);
        char *real = realpath(directory, NULL);
        if (real && fnmatch("/proc/[0-9]*/fd", real, 0) == 0)
            found = text_join_path(real, text_base_name(link));
        text_replace(&link, text_join_path(directory, target));
        free(real);
        free(directory);
    }
    free(link);
    return found;
}

static bool is_own_descriptor(const char *link, uint32_t *number)
{
    char *self = realpath("/proc/self", NULL);
    const bool is_own = self && text_starts(link, self) && link[strlen(self)] == '/';
    free(self);
    return is_own && text_to_number(text_base_name(link), INT_MAX, number);
}

/* Opening it anew would give it a position of its own, and does not work for a socket. */
static int inherit(struct output_file *file, int fd)
{
    /* What is closed on exec cannot have come from the user: it may be the link to a node. */
    if (fcntl(fd, F_GETFD) != 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return EBADF;
    file->fd = fd;
    file->is_inherited = true;
    return 0;
}

static int open_path(struct output_file *file, int flags)
{
    struct stat status;
    const bool is_pipe = stat(file->path, &status) == 0 && S_ISFIFO(status.st_mode);
    if (file->is_one_of_many && file_make_parents(file->path) < 0)
        return errno;
    file->fd = open(file->path, WRITING | flags | (is_pipe ? O_NONBLOCK : 0), 0666);
    file->awaits_reader = file->fd < 0 && is_pipe && errno == ENXIO;
    return file->fd >= 0 || file->awaits_reader ? 0 : errno;
}

bool output_file_is_plain(const char *path)
{
    struct stat status;
    char *link = find_descriptor_link(path);
    const bool is_plain = !link && (stat(path, &status) < 0 || S_ISREG(status.st_mode));
    free(link);
    return is_plain;
}

int output_file_create(struct output_file *file)
{
    char *link = find_descriptor_link(file->path);
    uint32_t number = 0;
    const int error = link && is_own_descriptor(link, &number)
                          ? inherit(file, (int)number)
                          : open_path(file, link ? 0 : O_CREAT | O_TRUNC);
    free(link);
    file->stays_open = true;
    if (error || file->awaits_reader)
        return error;
    struct stat status;
    if (fstat(file->fd, &status) < 0)
        return errno;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->is_terminal = S_ISCHR(status.st_mode) && isatty(file->fd);
    /* The umask may have made a new file such that we could not open it again. */
    const bool can_reopen = S_ISREG(status.st_mode) && (status.st_mode & S_IWUSR);
    file->stays_open = !file->is_one_of_many || !can_reopen;
    return output_file_release(file);
}

int output_file_open(struct output_file *file)
{
    if (file->fd < 0)
        file->fd = open(file->path, WRITING | (file->awaits_reader ? 0 : O_CREAT), 0666);
    file->awaits_reader = false;
    return file->fd < 0 ? errno : 0;
}

int output_file_release(struct output_file *file)
{
    if (file->stays_open || file->is_inherited || file->fd < 0)
        return 0;
    /* NFS tells of a full disk only now. */
    const int error = close(file->fd) < 0 ? errno : 0;
    file->fd = -1;
    return error;
}
