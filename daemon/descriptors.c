/* Will the hard limit on open files do? */
#include "daemon/descriptors.h"

#include "common/text.h"

#include <fcntl.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 48 };

struct finding *descriptors_reserve(const struct daemon *daemon, enum descriptor_use use)
{
    const rlim_t limit = spawn_raise_limit(RLIMIT_NOFILE);
    const uint32_t ranks = daemon->unended_ranks;
    const uint32_t needed = ranks * use + SPARE_DESCRIPTORS;
    if (needed <= limit) {
        /* Once there are threads, the kernel takes milliseconds to grow the descriptor table. */
        close(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, (int)needed - 1));
        return NULL;
    }
    struct finding *failure = finding_create(
        "daemon", "too-few-descriptors", "RLIMIT_NOFILE",
        "too few file descriptors: %u rank%s need about %u, and the hard limit there is %llu",
        ranks, text_plural(ranks), needed, (unsigned long long)limit);
    finding_detail(failure, "try",
                   "raise the hard limit (ulimit -Hn) there, or use fewer ranks on each node");
    return failure;
}
