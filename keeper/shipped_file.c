/* Creating a shipped file. The keeper does so for minirun's own programs, and the daemon for the
 * user's. */
#include "keeper/shipped_file.h"

#include "common/file.h"
#include "common/limit.h"
#include "common/text.h"
#include "protocol/bootstrap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

int shipped_file_create(const char *directory, const char *name, bool executable)
{
    struct statvfs mount;
    if (!*name || strchr(name, '/') || text_equal(name, ".") || text_equal(name, "..")) {
        errno = EINVAL;
        return -1;
    }
    if (executable && statvfs(directory, &mount) == 0 && (mount.f_flag & ST_NOEXEC)) {
        errno = ENOEXEC;
        return -1;
    }
    char *path = text_join_path(directory, name);
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    free(path);
    if (fd >= 0)
        fchmod(fd, executable ? 0700 : 0600);
    return fd;
}

struct finding *shipped_file_failure(const char *directory, const char *name, int cause)
{
    /* The private directory's own name differs from node to node, and is of no interest. */
    const char *private_part = strstr(directory, "/" PRIVATE_DIRECTORY_STEM);
    const int length = (int)(private_part ? (size_t)(private_part - directory) : strlen(directory));
    struct finding *failure = finding_create(
        STAGE_SHIP, FINDING_SHIP_FAILED, name, "cannot ship %s to %.*s: %s", name, length,
        directory, cause == ENOEXEC ? "it is mounted noexec" : limit_strerror(cause));
    if (cause != EFBIG)
        finding_detail(failure, DETAIL_TRY, "name another directory with -x TMPDIR=DIR");
    return failure;
}
