/* Starting a program. */
#include "common/spawn.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_STACK_SIZE = 64 * 1024, CLOSE_AFTER_UNSHARING = 1 << 1 /* CLOSE_RANGE_UNSHARE */ };

struct errand {
    const struct spawn *spawn;
    pid_t parent;
    struct spawn_failure failure;
};

/* Copies only as much of the parent's table as is needed, where the kernel can. */
static int unshare_descriptors(const struct spawn *spawn)
{
    int highest = 0;
    for (int i = 0; i < spawn->descriptor_count; i++)
        highest = MAX(highest, spawn->descriptors[i]);
    if (syscall(SYS_close_range, highest + 1, ~0U, CLOSE_AFTER_UNSHARING) == 0)
        return 0;
    return unshare(CLONE_FILES);
}

static int install_descriptors(const struct spawn *spawn)
{
    if (unshare_descriptors(spawn) < 0)
        return -1;
    const int count = spawn->descriptor_count;
    int sources[SPAWN_MAX_DESCRIPTORS];
    /* First move each source out of the range that is about to be overwritten. */
    for (int i = 0; i < count; i++) {
        sources[i] = spawn->descriptors[i];
        if (sources[i] == SPAWN_DEV_NULL)
            sources[i] = open("/dev/null", O_RDWR | O_CLOEXEC);
        if (sources[i] >= 0 && sources[i] < count)
            sources[i] = fcntl(sources[i], F_DUPFD_CLOEXEC, count);
        if (sources[i] < 0)
            return -1;
    }
    for (int i = 0; i < count; i++)
        if (dup2(sources[i], i) < 0)
            return -1;
    /* Our own descriptors are close-on-exec. This catches those of libraries and of our parent. */
    syscall(SYS_close_range, count, ~0U, 0);
    return 0;
}

static void reset_signals(void)
{
    /* Not sigaction(): it refuses glibc's own two signals, which posix_spawn leaves ignored. All
     * zeros mean SIG_DFL in the kernel's layout too. */
    static const struct sigaction by_default;
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, &by_default, NULL, (size_t)NSIG / 8);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Runs in the child. It returns only on failure, with the step that failed. */
static enum spawn_step become_program(const struct spawn *spawn, pid_t parent)
{
    if ((spawn->new_session ? setsid() : setpgid(0, 0)) < 0 || install_descriptors(spawn) < 0)
        return SPAWN_STEP_FORK;
    if (!spawn->outlives_parent && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent))
        return SPAWN_STEP_FORK;
    if (spawn->directory && chdir(spawn->directory) < 0)
        return SPAWN_STEP_DIRECTORY;
    if (spawn->cpus && sched_setaffinity(0, CPU_ALLOC_SIZE(SPAWN_MAX_CPUS), spawn->cpus) < 0)
        return SPAWN_STEP_BIND;
    for (size_t i = 0; i < spawn->limit_count; i++)
        setrlimit(spawn->limits[i].resource, &spawn->limits[i].value);
    reset_signals();
    alarm(spawn->time_limit);
    execve(spawn->path, spawn->argv, spawn->environment ? spawn->environment : (char *[]){NULL});
    return SPAWN_STEP_EXEC;
}

static int run_errand(void *context)
{
    struct errand *errand = context;
    errand->failure.step = become_program(errand->spawn, errand->parent);
    errand->failure.code = errno;
    return STATUS_CANNOT_EXECUTE;
}

/* As with vfork, we wait while the child borrows our memory. That costs the same however large we
 * are, and lets it hand back its errno. None of our signal handlers may run in it. */
pid_t spawn_start(const struct spawn *spawn, struct spawn_failure *failure)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    char *stack = memory_resize(NULL, CHILD_STACK_SIZE, 1);
    struct errand errand = {.spawn = spawn, .parent = getpid(), .failure.step = SPAWN_STEP_FORK};
    const pid_t pid = clone(run_errand, stack + CHILD_STACK_SIZE,
                            CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &errand);
    if (pid < 0)
        errand.failure.code = errno;
    else if (errand.failure.code)
        waitpid(pid, NULL, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    free(stack);
    *failure = errand.failure;
    return failure->code ? -1 : pid;
}

char *spawn_find_program(const char *name, const struct list *environment, const char *directory)
{
    if (strchr(name, '/'))
        return text_join_path(directory, name);
    const char *search_path = environment_get(environment, "PATH");
    struct list places = {0};
    list_split(&places, search_path ? search_path : "/usr/bin:/bin", ":");
    list_add(&places, ".");
    char *found = NULL;
    bool executable = false;
    for (size_t i = 0; i < places.count && !executable; i++) {
        char *place = text_join_path(directory, places.items[i]);
        char *path = text_join_path(place, name);
        /* Like a shell, settle for a file without execute permission if there is no better. */
        if (file_exists(path) && !file_is_directory(path)) {
            executable = access(path, X_OK) == 0;
            if (executable || !found)
                text_replace(&found, text_copy(path));
        }
        free(path);
        free(place);
    }
    list_clear(&places);
    return found;
}

rlim_t spawn_raise_limit(int resource)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
    return limit.rlim_max;
}

const char *spawn_signal_name(int signal_number)
{
    /* sigabbrev_np() is newer than the C library of many clusters. */
    static const char *const names[] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
        [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
        [SIGKILL] = "KILL", [SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
        [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM", [SIGCONT] = "CONT",
        [SIGTSTP] = "TSTP", [SIGXCPU] = "XCPU", [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS",
    };
    static char name[32];
    if (signal_number > 0 && (size_t)signal_number < COUNT_OF(names) && names[signal_number])
        snprintf(name, sizeof name, "SIG%s", names[signal_number]);
    else
        snprintf(name, sizeof name, "signal %d", signal_number);
    return name;
}

char *spawn_describe_end(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return text_format("exited with status %d", WEXITSTATUS(wait_status));
    const int number = WTERMSIG(wait_status);
    return text_format("was killed by %s (%s)", spawn_signal_name(number), strsignal(number));
}

int spawn_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNAL_BASE + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}
