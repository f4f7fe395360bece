/* The kernel counts for a process all the children that it has waited for, so a wrapper includes
 * its program. A program that outlives its wrapper comes to the daemon, and is known by its group.
 */
#include "daemon/usage.h"

#include "common/file.h"
#include "common/text.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct ended {
    pid_t pid;
    pid_t group;
    struct rusage used;
};

static bool has_in_status(pid_t pid, const char *key, pid_t value)
{
    char *path = text_format("/proc/%d/status", pid);
    char *text = file_field(path, key);
    const bool has = strtol(text, NULL, 10) == value;
    free(text);
    free(path);
    return has;
}

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

static void add_to_owner(struct rank *rank, void *context)
{
    const struct ended *ended = context;
    if (rank->end_is_told || (rank->pid != ended->pid && rank->pid != ended->group))
        return;
    rank->cpu_microseconds +=
        microseconds(ended->used.ru_utime) + microseconds(ended->used.ru_stime);
    rank->peak_memory_bytes = MAX(rank->peak_memory_bytes, (uint64_t)ended->used.ru_maxrss * 1024);
}

static void count(void *daemon, pid_t pid)
{
    /* A tracer hears of threads and of others' children too, which their parents count. */
    if (!has_in_status(pid, "PPid", getpid()) || !has_in_status(pid, "Tgid", pid))
        return;
    struct ended ended = {.pid = pid, .group = getpgid(pid)};
    /* Only the system call, not its wrapper, gives the usage and leaves the child unreaped. */
    if (syscall(SYS_waitid, P_PID, pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT,
                &ended.used) == 0)
        daemon_for_each_rank(daemon, add_to_owner, &ended);
}

void usage_watch(struct daemon *daemon)
{
    loop_before_reaping(count, daemon);
}
