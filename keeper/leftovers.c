/* Removes what a job leaves on a node. */
#include "keeper/leftovers.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "keeper/private_directory.h"
#include "protocol/timeouts.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAUSE_MICROSECONDS = 2000, MOST_NAMED = 8, LONGEST_REMOVAL = 60 };

void leftovers_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* 0 if the process has gone. Its stat reads "pid (name) state parent ...". */
static pid_t parent_of(pid_t pid)
{
    char *path = text_format("/proc/%d/stat", (int)pid);
    struct buffer stat = {0};
    file_read(path, 4096, &stat);
    const char *name_end = strrchr(buffer_text(&stat), ')');
    const long parent = name_end && strlen(name_end) > 4 ? strtol(name_end + 4, NULL, 10) : 0;
    buffer_clear(&stat);
    free(path);
    return (pid_t)parent;
}

static bool has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* Our children, or all our descendants. The array is allocated, and ends with 0. */
static pid_t *list_processes(bool all_descendants, pid_t spared)
{
    struct list processes = {0};
    if (has_children())
        file_glob("/proc", "[0-9]*", &processes);
    pid_t *found = memory_new(processes.count + 1, sizeof *found);
    for (size_t i = 0, count = 0; i < processes.count; i++) {
        const pid_t pid = (pid_t)strtol(text_base_name(processes.items[i]), NULL, 10);
        pid_t ancestor = parent_of(pid);
        while (all_descendants && ancestor > 1 && ancestor != getpid())
            ancestor = parent_of(ancestor);
        if (ancestor == getpid() && pid != spared)
            found[count++] = pid;
    }
    list_clear(&processes);
    return found;
}

/* `link` is in /proc/PID/fd. Its permissions tell which end of a pipe it is. */
static bool is_ended_input(const char *link, const char *ignored)
{
    char target[64] = "";
    struct stat status;
    if (readlink(link, target, sizeof target - 1) < 0 || !text_starts(target, "pipe:") ||
        text_equal(target, ignored) || lstat(link, &status) < 0 || (status.st_mode & S_IWUSR))
        return false;
    struct pollfd pipe = {.fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    const bool has_no_writer = poll(&pipe, 1, 0) > 0 && (pipe.revents & POLLHUP);
    file_close(&pipe.fd);
    return has_no_writer;
}

bool leftovers_have_filter(ino_t ignored_pipe)
{
    char *ignored = text_format("pipe:[%llu]", (unsigned long long)ignored_pipe);
    pid_t *processes = list_processes(true, 0);
    bool found = false;
    for (const pid_t *pid = processes; *pid && !found; pid++) {
        char *directory = text_format("/proc/%d/fd", (int)*pid);
        struct list links = {0};
        file_glob(directory, "*", &links);
        for (size_t i = 0; i < links.count && !found; i++)
            found = is_ended_input(links.items[i], ignored);
        list_clear(&links);
        free(directory);
    }
    free(processes);
    free(ignored);
    return found;
}

/* A child's id cannot be reused before we have reaped it. */
bool leftovers_kill_once(pid_t spared)
{
    pid_t *children = list_processes(false, spared);
    for (const pid_t *pid = children; *pid; pid++) {
        kill(*pid, SIGKILL);
        waitpid(*pid, NULL, WNOHANG);
    }
    const bool found = *children;
    free(children);
    return found;
}

static char *read_process_field(pid_t pid, const char *file, const char *key)
{
    char *path = text_format("/proc/%d/%s", (int)pid, file);
    char *value = file_field(path, key);
    free(path);
    return value;
}

struct finding *leftovers_describe(pid_t spared)
{
    struct finding *warnings = NULL;
    pid_t *children = list_processes(false, spared);
    for (int i = 0; i < MOST_NAMED && children[i]; i++) {
        char *name = read_process_field(children[i], "status", "Name");
        char *state = read_process_field(children[i], "status", "State");
        char *place = read_process_field(children[i], "wchan", "");
        struct finding *warning =
            finding_create(STAGE_DAEMON, FINDING_PROCESS_STUCK, name,
                           "%s (pid %d) has not ended after SIGKILL", name, (int)children[i]);
        const bool is_known = *place && !text_equal(place, "0");
        finding_detail(warning, DETAIL_THERE, "its state is %s%s%s", state,
                       is_known ? ", in the kernel's " : "", is_known ? place : "");
        finding_detail(warning, DETAIL_TRY, "look for a hung file system or device on that node");
        finding_append(&warnings, finding_as_warning(warning));
        free(place);
        free(state);
        free(name);
    }
    free(children);
    return warnings;
}

void leftovers_clean_up(const struct bootstrap *bootstrap, bool waits_for_processes)
{
    /* When a child dies, its children become ours. */
    const double deadline = clock_now() + (waits_for_processes ? LEFTOVERS_TIMEOUT : 0);
    while (leftovers_kill_once(0) && clock_now() < deadline)
        usleep(PAUSE_MICROSECONDS);
    alarm(LONGEST_REMOVAL);
    private_directory_remove_all(bootstrap);
}
