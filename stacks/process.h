/* What /proc tells of a rank's processes, without tracing them. */
#pragma once

#include "protocol/stack.h"

struct process {
    pid_t pid;
    pid_t parent;
};

struct process_table {
    struct process *each;
    size_t count;
};

typedef void process_visitor(void *context, const struct process_table *so_far, pid_t pid);

/* Reads the processes from id `first` on, and then the others. Visits each one that is running. */
struct process_table process_table_read(pid_t first, process_visitor *visit, void *context);
/* 0 if the table does not have the process. */
pid_t process_parent(const struct process_table *table, pid_t pid);
void process_table_clear(struct process_table *table);

/* The program that `root` runs and only waits for, as a script does, or else `root`. */
pid_t process_behind_wrappers(const struct process_table *table, pid_t root);

/* Those of `root` and its descendants that have loaded an MPI library. Zeroed if there is none. */
struct mpi_processes {
    pid_t nearest;
    char *library;        /* the nearest's; allocated */
    char *second_library; /* allocated, or NULL */
    pid_t farthest;       /* 0 unless there are several */
};

/* May block, most of all for a process in uninterruptible sleep. */
struct mpi_processes process_find_mpi(const struct process_table *table, pid_t root,
                                      bool skips_sleepers);

/* A stack without frames. */
struct stack process_observe(pid_t pid);
/* Both take a thread's id too. The second gives a line of /proc/PID/status, allocated. */
enum process_state process_state(pid_t pid);
char *process_status(pid_t pid, const char *key) __attribute__((returns_nonnull));
long process_number(pid_t pid, const char *key);
/* Is the address in memory that it may write? */
bool process_can_write(pid_t pid, uint64_t address);
/* Is it in the gap into which the main stack grows? */
bool process_is_below_stack(pid_t pid, uint64_t address);
/* Does it belong to a file in /dev/shm? */
bool process_is_in_dev_shm(pid_t pid, uint64_t address);
/* The first argument of the system call in which a stopped thread was halted, or -1. */
long process_call_argument(pid_t thread);
/* Stores at most `most` ids, the main thread's first, and returns how many. */
size_t process_threads(pid_t pid, pid_t *threads, size_t most);
/* Adds the file /proc/PID/NAME to `out`. */
int process_read(pid_t pid, const char *name, struct buffer *out);
