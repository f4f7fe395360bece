/* Removes what a job leaves on a node. */
#include "daemon/leftovers.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A process that is stuck in the kernel cannot be killed, and must not keep us. */
#define KILL_DEADLINE 5.0

enum { PAUSE_MICROSECONDS = 2000 };

void leftovers_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* `process` is a directory in /proc. Its stat reads "pid (name) state parent ...". */
static bool is_our_child(const char *process)
{
    char *path = text_join_path(process, "stat");
    struct buffer stat = {0};
    file_read(path, 4096, &stat);
    const char *name_end = strrchr(buffer_text(&stat), ')');
    const bool ours =
        name_end && strlen(name_end) > 4 && strtol(name_end + 4, NULL, 10) == getpid();
    buffer_clear(&stat);
    free(path);
    return ours;
}

/* Returns how many it found. A child's id cannot be reused before we have reaped it. */
static size_t kill_children(pid_t spared)
{
    struct list processes = {0};
    file_glob("/proc", "[0-9]*", &processes);
    size_t found = 0;
    for (size_t i = 0; i < processes.count; i++) {
        const pid_t pid = (pid_t)strtol(text_base_name(processes.items[i]), NULL, 10);
        if (pid != spared && is_our_child(processes.items[i])) {
            kill(pid, SIGKILL);
            waitpid(pid, NULL, WNOHANG);
            found++;
        }
    }
    list_clear(&processes);
    return found;
}

static bool has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void leftovers_kill(pid_t spared)
{
    /* Each generation that dies hands us the next. */
    const double deadline = clock_now() + KILL_DEADLINE;
    while (has_children() && kill_children(spared) > 0 && clock_now() < deadline)
        usleep(PAUSE_MICROSECONDS);
}

void leftovers_remove_directories(const struct orders *orders)
{
    if (*orders->private_directory)
        file_remove_tree(orders->private_directory);
    if (*orders->shared_memory_directory)
        file_remove_tree(orders->shared_memory_directory);
}
