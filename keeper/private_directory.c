/* Creates, marks and removes private directories. */
#include "keeper/private_directory.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "protocol/timeouts.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define MARKER ".minirun-host"

static struct {
    struct list candidates;
    pthread_t thread;
    bool is_started;
} sweep;

/* It has the directory's own path, so that a copy which the user has saved is not taken for it. */
static char *marker_text(const char *directory)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    char *real = realpath(directory, NULL);
    char *text = text_format("%s\n%s\n", host, real ? real : directory);
    free(real);
    return text;
}

/* On any other file system, a lock or a host name may mean something else to another machine. */
static bool is_local(const char *path)
{
    enum { XFS = 0x58465342, ZFS = 0x2fc12fc1, OVERLAY = 0x794c7630 }; /* not in all headers */
    static const uint32_t types[] = {
        TMPFS_MAGIC, RAMFS_MAGIC, EXT4_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
        XFS,         ZFS,         OVERLAY};
    struct statfs found;
    if (statfs(path, &found) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((uint32_t)found.f_type == types[i])
            return true;
    return false;
}

static int open_and_lock(const char *directory, int flags)
{
    char *path = text_join_path(directory, MARKER);
    int fd = open(path, flags | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    free(path);
    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0)
        file_close(&fd);
    return fd;
}

/* Only a local directory is ever swept. The marker is empty, and so proves nothing, until it has
 * been locked. */
void private_directory_mark(const char *path)
{
    const int fd = is_local(path) ? open_and_lock(path, O_RDWR | O_CREAT | O_EXCL) : -1;
    char *text = marker_text(path);
    if (fd >= 0)
        file_write_all(fd, text, strlen(text));
    free(text);
}

char *private_directory_create(const char *parent)
{
    char *path = text_join_path(parent, PRIVATE_DIRECTORY_STEM "XXXXXX");
    char *absolute = mkdtemp(path) ? realpath(path, NULL) : NULL;
    free(path);
    if (absolute)
        private_directory_mark(absolute);
    return absolute;
}

void private_directory_hold_all(const struct bootstrap *bootstrap)
{
    if (*bootstrap->private_directory)
        open_and_lock(bootstrap->private_directory, O_RDONLY);
    if (*bootstrap->shared_memory_directory)
        open_and_lock(bootstrap->shared_memory_directory, O_RDONLY);
}

void private_directory_remove_all(const struct bootstrap *bootstrap)
{
    if (*bootstrap->shared_memory_directory)
        file_remove_marked_tree(bootstrap->shared_memory_directory, MARKER);
    if (*bootstrap->private_directory)
        file_remove_marked_tree(bootstrap->private_directory, MARKER);
}

static bool is_ours(int fd, mode_t type)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (status.st_mode & S_IFMT) == type &&
           status.st_uid == geteuid();
}

static bool names_this_place(int marker, const char *directory)
{
    char found[HOST_NAME_MAX + PATH_MAX + 4] = "";
    char *wanted = marker_text(directory);
    const bool is_equal = read(marker, found, sizeof found - 1) > 0 && text_equal(found, wanted);
    free(wanted);
    return is_equal;
}

static void remove_if_abandoned(const char *path)
{
    int directory = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    int marker = is_ours(directory, S_IFDIR)
                     ? openat(directory, MARKER, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                     : -1;
    if (is_ours(marker, S_IFREG) && names_this_place(marker, path) &&
        flock(marker, LOCK_EX | LOCK_NB) == 0)
        file_remove_marked_tree(path, MARKER);
    file_close(&marker);
    file_close(&directory);
}

static void *sweep_candidates(void *unused)
{
    for (size_t i = 0; i < sweep.candidates.count; i++)
        remove_if_abandoned(sweep.candidates.items[i]);
    return unused;
}

static void find_candidates(const struct bootstrap *bootstrap)
{
    const char *const own[] = {bootstrap->shared_memory_directory, bootstrap->private_directory};
    struct list parents = {0};
    list_add(&parents, "/tmp");
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        char *parent = text_directory_name(own[i]);
        if (*own[i])
            list_add_unique(&parents, parent);
        free(parent);
    }
    struct list paths = {0};
    for (size_t i = 0; i < parents.count; i++)
        if (is_local(parents.items[i]))
            file_glob(parents.items[i], PRIVATE_DIRECTORY_STEM "*", &paths);
    for (size_t i = 0; i < paths.count; i++)
        if (!text_equal(paths.items[i], own[0]) && !text_equal(paths.items[i], own[1]))
            list_add(&sweep.candidates, paths.items[i]);
    list_clear(&paths);
    list_clear(&parents);
}

/* Usually there is nothing to look at, and no thread is needed. */
void private_directory_start_sweep(const struct bootstrap *bootstrap)
{
    if (sweep.is_started)
        return;
    find_candidates(bootstrap);
    sweep.is_started = sweep.candidates.count > 0 &&
                       pthread_create(&sweep.thread, NULL, sweep_candidates, NULL) == 0;
}

void private_directory_finish_sweep(void)
{
    const struct timespec deadline = {.tv_sec = time(NULL) + SWEEP_TIMEOUT};
    if (sweep.is_started)
        pthread_timedjoin_np(sweep.thread, NULL, &deadline);
}
