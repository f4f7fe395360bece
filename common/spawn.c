/* Starting a program. */
#include "common/spawn.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Headers before glibc 2.33 lack it, although the kernel may have it. */
#if !defined(SYS_close_range) && (defined(__x86_64__) || defined(__aarch64__) || defined(__PPC64__))
#define SYS_close_range 436
#endif

enum {
    CHILD_STACK_SIZE = 64 * 1024,
    CLOSE_AFTER_UNSHARING = 1 << 1 /* CLOSE_RANGE_UNSHARE */,
    MOST_DESCRIPTORS = 1 << 20
};

struct child_args {
    const struct spawn *spawn;
    pid_t parent;
    bool has_close_range;
    struct spawn_failure failure;
};

/* It came with Linux 5.9, and some containers refuse it. */
static long close_range_from(unsigned first, unsigned flags)
{
#ifdef SYS_close_range
    return syscall(SYS_close_range, first, ~0U, flags);
#else
    (void)first, (void)flags;
    return -1;
#endif
}

/* The same, the slow way. Not readdir(), which allocates. */
static void close_each_from(int first)
{
    close(first); /* so that the table has room */
    const int listing = open("/proc/self/fd", O_RDONLY | O_CLOEXEC);
    if (listing < 0) {
        for (long fd = MIN(sysconf(_SC_OPEN_MAX), MOST_DESCRIPTORS); fd > first; fd--)
            close((int)fd);
        return;
    }
    struct dirent64 entries[16];
    for (long size = 0; (size = syscall(SYS_getdents64, listing, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            const long fd = strtol(entry->d_name, NULL, 10);
            if (fd > first && fd != listing)
                close((int)fd);
            at += entry->d_reclen;
        }
    }
}

/* Copies only as much of the parent's table as is needed. */
static long unshare_descriptors(const struct spawn *spawn)
{
    int highest = 0;
    for (int i = 0; i < spawn->descriptor_count; i++)
        highest = MAX(highest, spawn->descriptors[i]);
    return close_range_from((unsigned)highest + 1, CLOSE_AFTER_UNSHARING);
}

static int install_descriptors(const struct spawn *spawn, bool has_close_range)
{
    if (has_close_range && unshare_descriptors(spawn) < 0)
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
    /* Not all are close-on-exec: some were inherited, or opened by libraries. */
    if (close_range_from((unsigned)count, 0) < 0)
        close_each_from(count);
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
static enum spawn_step become_program(const struct child_args *args)
{
    const struct spawn *spawn = args->spawn;
    if (spawn->in_child)
        spawn->in_child();
    if ((spawn->new_session ? setsid() : setpgid(0, 0)) < 0 ||
        install_descriptors(spawn, args->has_close_range) < 0 ||
        (spawn->stdin_controls && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0))
        return SPAWN_STEP_FORK;
    if (!spawn->outlives_parent &&
        (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != args->parent))
        return SPAWN_STEP_FORK;
    /* From here on a file system may hold us, so signals must work. */
    reset_signals();
    alarm(spawn->time_limit);
    if (spawn->directory && chdir(spawn->directory) < 0)
        return SPAWN_STEP_DIRECTORY;
    if (spawn->cpus && sched_setaffinity(0, CPU_ALLOC_SIZE(SPAWN_MAX_CPUS), spawn->cpus) < 0)
        return SPAWN_STEP_BIND;
    for (size_t i = 0; i < spawn->limit_count; i++)
        setrlimit(spawn->limits[i].resource, &spawn->limits[i].value);
    if (spawn->umask)
        umask(*spawn->umask);
    execve(spawn->path, spawn->argv, spawn->environment ? spawn->environment : (char *[]){NULL});
    return SPAWN_STEP_EXEC;
}

static int run_child(void *context)
{
    struct child_args *child_args = context;
    child_args->failure.step = become_program(child_args);
    child_args->failure.code = errno;
    return STATUS_CANNOT_EXECUTE;
}

/* valgrind refuses a child that shares our descriptors. It also turns a vfork into a fork, so that
 * a failure to execute shows only as the child's status. */
static bool is_under_valgrind(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded && strstr(preloaded, "/vgpreload_core");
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
    struct child_args child_args = {.spawn = spawn,
                                    .parent = getpid(),
                                    .has_close_range =
                                        !is_under_valgrind() && close_range_from(~0U, 0) == 0,
                                    .failure.step = SPAWN_STEP_FORK};
    const int flags = CLONE_VM | CLONE_VFORK | SIGCHLD |
                      (child_args.has_close_range ? CLONE_FILES : 0) |
                      (spawn->early_pid ? CLONE_PARENT_SETTID : 0);
    const pid_t pid =
        clone(run_child, stack + CHILD_STACK_SIZE, flags, &child_args, spawn->early_pid);
    if (pid < 0)
        child_args.failure.code = errno;
    else if (child_args.failure.code)
        waitpid(pid, NULL, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    free(stack);
    *failure = child_args.failure;
    return failure->code ? -1 : pid;
}

char *spawn_find_program(const char *name, const struct list *environment, const char *directory)
{
    return spawn_find_program_watched(name, environment, directory, NULL, NULL);
}

char *spawn_find_program_watched(const char *name, const struct list *environment,
                                 const char *directory, spawn_path_callback *trying, void *context)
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
        if (trying)
            trying(context, path);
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
