/* Finds the process that does a rank's work, and its state. */
#include "stacks/process.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/mpi_library.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LARGEST_FILE = 32 * 1024 * 1024,
    MOST_DESCENDANTS = 64,

    PATH_SIZE = 64,
    STATUS_HEAD = 512
};

/* A process is a wrapper if it has one of these names, or sleeps in one of these functions. */
#define WRAPPERS "sh bash dash zsh ksh csh tcsh time timeout"
#define WAITS_FOR_A_CHILD "do_wait kernel_wait4"
/* These only carry a program's output. */
#define FILTERS "tee cat sed grep awk mawk gawk tail ts gzip"

int process_read(pid_t pid, const char *name, struct buffer *out)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return file_read(path, LARGEST_FILE, out);
}

/* Unlike "stat", this file does not wait for a process that is in the middle of an exec. */
char *process_status(pid_t pid, const char *key)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    return file_field(path, key);
}

long process_number(pid_t pid, const char *key)
{
    char *text = process_status(pid, key);
    const long number = strtol(text, NULL, 10);
    free(text);
    return number;
}

/* The line of the first mapping that ends above the address, from its permissions on. Allocated. */
static char *find_mapping(pid_t pid, uint64_t address, bool *is_inside)
{
    struct buffer maps = {0};
    process_read(pid, "maps", &maps);
    char *found = NULL;
    for (const char *line = buffer_text(&maps); line && !found; line = text_after(line, "\n")) {
        char *at = NULL;
        *is_inside = strtoull(line, &at, 16) <= address;
        if (address < strtoull(at + (*at == '-'), &at, 16))
            found = text_copy_part(at, strcspn(at, "\n"));
    }
    buffer_clear(&maps);
    return found ? found : text_copy("");
}

bool process_can_write(pid_t pid, uint64_t address)
{
    bool is_inside = false;
    char *mapping = find_mapping(pid, address, &is_inside);
    const bool can_write = is_inside && text_starts(mapping, " rw");
    free(mapping);
    return can_write;
}

bool process_is_below_stack(pid_t pid, uint64_t address)
{
    bool is_inside = false;
    char *mapping = find_mapping(pid, address, &is_inside);
    const bool is_below = !is_inside && text_ends(mapping, "[stack]");
    free(mapping);
    return is_below;
}

bool process_is_in_dev_shm(pid_t pid, uint64_t address)
{
    bool is_inside = false;
    char *mapping = find_mapping(pid, address, &is_inside);
    const bool is_there = is_inside && strstr(mapping, " /dev/shm/");
    free(mapping);
    return is_there;
}

static pid_t next_id(DIR *directory)
{
    uint32_t id = 0;
    for (const struct dirent *entry = NULL; directory && (entry = readdir(directory));)
        if (text_to_number(entry->d_name, INT32_MAX, &id))
            return (pid_t)id;
    return 0;
}

/* Returns whether it is running. */
static bool add_process(struct process_table *table, pid_t pid)
{
    char path[PATH_SIZE];
    char status[STATUS_HEAD] = "";
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *parent =
        read(fd, status, sizeof status - 1) > 0 ? text_after(status, "\nPPid:") : NULL;
    file_close(&fd);
    if (!parent)
        return false;
    table->each = memory_grow(table->each, table->count, sizeof *table->each);
    table->each[table->count++] = (struct process){pid, (pid_t)strtol(parent, NULL, 10)};
    return strstr(status, "\nState:\tR");
}

struct process_table process_table_read(pid_t first, process_visitor *visit, void *context)
{
    struct process_table table = {0};
    for (int pass = 0; pass < 2; pass++) {
        DIR *directory = opendir("/proc");
        for (pid_t pid = 0; (pid = next_id(directory));)
            if ((pid >= first) == (pass == 0) && add_process(&table, pid))
                visit(context, &table, pid);
        if (directory)
            closedir(directory);
    }
    return table;
}

pid_t process_parent(const struct process_table *table, pid_t pid)
{
    for (size_t i = table->count; i > 0; i--)
        if (table->each[i - 1].pid == pid)
            return table->each[i - 1].parent;
    return 0;
}

void process_table_clear(struct process_table *table)
{
    free(table->each);
    *table = (struct process_table){0};
}

size_t process_threads(pid_t pid, pid_t *threads, size_t most)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *directory = opendir(path);
    size_t count = 0;
    threads[count++] = pid;
    for (pid_t thread = 0; count < most && (thread = next_id(directory));)
        if (thread != pid)
            threads[count++] = thread;
    if (directory)
        closedir(directory);
    return count;
}

/* The kernel shows the call's number, or -1, and then its arguments. */
long process_call_argument(pid_t thread)
{
    struct buffer call = {0};
    char *rest = NULL;
    process_read(thread, "syscall", &call);
    const long number = strtol(buffer_text(&call), &rest, 10);
    const long argument = number >= 0 && *rest == ' ' ? strtol(rest, NULL, 16) : -1;
    buffer_clear(&call);
    return argument;
}

enum process_state process_state(pid_t pid)
{
    char *text = process_status(pid, "State");
    const char letter = *text;
    free(text);
    switch (letter) {
    case 'R':
        return PROCESS_RUNNING;
    case 'D':
        return PROCESS_UNINTERRUPTIBLE;
    case 'T':
    case 't':
        return PROCESS_STOPPED;
    case 'Z':
    case 'X':
        return PROCESS_ENDED;
    case '\0':
        return file_exists("/proc/self/status") ? PROCESS_ENDED : PROCESS_UNKNOWN;
    default:
        return PROCESS_SLEEPING;
    }
}

/* Does it only wait for this thread, its tracer, to pass a signal on? If it has been stopped for
 * good, the event has the signal that stopped it, or the kernel does not answer. */
static bool awaits_this_tracer(pid_t pid)
{
    siginfo_t stop;
    return process_number(pid, "TracerPid") == syscall(SYS_gettid) &&
           ptrace(PTRACE_GETSIGINFO, pid, NULL, &stop) == 0 &&
           (stop.si_code >> 8 != PTRACE_EVENT_STOP || stop.si_signo == SIGTRAP);
}

struct stack process_observe(pid_t pid)
{
    struct stack seen = {
        .pid = pid, .state = process_state(pid), .program = process_status(pid, "Name")};
    if (seen.state == PROCESS_STOPPED && awaits_this_tracer(pid))
        seen.state = PROCESS_RUNNING;
    struct buffer function = {0};
    process_read(pid, "wchan", &function);
    if (text_equal(buffer_text(&function), "0"))
        buffer_clear(&function);
    seen.kernel_function = buffer_take(&function);
    return seen;
}

static bool is_wrapper(pid_t pid)
{
    struct stack seen = process_observe(pid);
    const bool waits = (seen.state == PROCESS_SLEEPING || awaits_this_tracer(pid)) &&
                       (text_matches(seen.program, WRAPPERS) ||
                        text_matches(seen.kernel_function, WAITS_FOR_A_CHILD));
    stack_clear(&seen);
    return waits;
}

static bool is_worth_following(pid_t pid)
{
    char *name = process_status(pid, "Name");
    const bool is_filter = text_matches(name, FILTERS);
    free(name);
    return !is_filter && process_state(pid) != PROCESS_ENDED;
}

/* A script's last child is the one that it waits for, and those before it are in the background. */
static pid_t find_last_child(const struct process_table *table, pid_t parent)
{
    pid_t last = 0;
    pid_t last_filter = 0;
    for (size_t i = 0; i < table->count; i++)
        if (table->each[i].parent == parent)
            *(is_worth_following(table->each[i].pid) ? &last : &last_filter) = table->each[i].pid;
    return last ? last : last_filter;
}

pid_t process_behind_wrappers(const struct process_table *table, pid_t root)
{
    pid_t pid = root;
    for (int depth = 0; depth < MOST_DESCENDANTS && is_wrapper(pid); depth++) {
        const pid_t child = find_last_child(table, pid);
        if (!child || process_state(child) == PROCESS_ENDED)
            break;
        pid = child;
    }
    return pid;
}

#define MPI_FOR_C "libmpi.* libmpich.*"

/* Its path, allocated, or NULL. The C library is preferred to one with bindings for a language. If
 * there are two of those, the other goes to `second`. */
static char *find_mpi_library(pid_t pid, char **second)
{
    struct buffer maps = {0};
    process_read(pid, "maps", &maps);
    const char *text = buffer_text(&maps);
    char *found = NULL;
    for (const char *at = text; (at = strstr(at, "/libmpi")); at++) {
        if (!mpi_library_has_name(at + 1) || (found && !text_matches(at + 1, MPI_FOR_C)))
            continue;
        const char *line = memrchr(text, '\n', (size_t)(at - text));
        const char *path = strchr(line ? line : text, '/');
        char *next = text_copy_part(path, strcspn(path, "\n"));
        if (found && !text_equal(found, next) && text_matches(text_base_name(found), MPI_FOR_C))
            text_replace(second, text_copy(found));
        text_replace(&found, next);
    }
    buffer_clear(&maps);
    return found;
}

struct mpi_processes process_find_mpi(const struct process_table *table, pid_t root,
                                      bool skips_sleepers)
{
    struct mpi_processes found = {0};
    pid_t queue[MOST_DESCENDANTS] = {root};
    size_t count = 1;
    for (size_t next = 0; next < count; next++) {
        const pid_t pid = queue[next];
        const bool is_skipped = skips_sleepers && process_state(pid) == PROCESS_UNINTERRUPTIBLE;
        char *second = NULL;
        char *library = is_skipped ? NULL : find_mpi_library(pid, &second);
        if (library && found.nearest) {
            found.farthest = pid;
            free(library);
            free(second);
        } else if (library) {
            found = (struct mpi_processes){
                .nearest = pid, .library = library, .second_library = second};
        }
        for (size_t i = 0; i < table->count && count < MOST_DESCENDANTS; i++)
            if (table->each[i].parent == pid)
                queue[count++] = table->each[i].pid;
    }
    return found;
}
