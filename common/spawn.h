/* Starting a program. The parent prepares everything, so the child needs only system calls. It
 * starts clean: default signal dispositions, an empty signal mask and no stray descriptors. */
#pragma once

#include "common/list.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/types.h>

enum { SPAWN_MAX_DESCRIPTORS = 7, SPAWN_MAX_CPUS = 8192, SPAWN_DEV_NULL = -1 };

struct spawn_limit {
    int resource;
    struct rlimit value;
};

/* A child calls it first. It shares our memory then, so only system calls are safe. */
typedef void spawn_hook(void);

struct spawn {
    const char *path;
    char *const *argv;
    char *const *environment;
    const char *directory; /* NULL: the parent's */
    /* These become the child's descriptors 0, 1, 2, ... */
    int descriptors[SPAWN_MAX_DESCRIPTORS];
    int descriptor_count;
    bool new_session;      /* otherwise it leads a new process group in the parent's session */
    bool stdin_controls;   /* in a new session: its stdin becomes its controlling terminal */
    bool outlives_parent;  /* otherwise the parent's death kills it */
    unsigned time_limit;   /* seconds until SIGALRM ends it; 0 for none */
    const cpu_set_t *cpus; /* sized for SPAWN_MAX_CPUS; NULL: the parent's */
    const struct spawn_limit *limits;
    size_t limit_count;
    const mode_t *umask;  /* NULL: the parent's */
    pid_t *early_pid;     /* if not NULL, the kernel stores the child's id there before it runs */
    spawn_hook *in_child; /* may be NULL */
};

enum spawn_step { SPAWN_STEP_FORK, SPAWN_STEP_DIRECTORY, SPAWN_STEP_BIND, SPAWN_STEP_EXEC };

struct spawn_failure {
    enum spawn_step step;
    int code; /* errno */
};

/* Returns once the program is executing, or -1 with no child left to wait for. */
pid_t spawn_start(const struct spawn *spawn, struct spawn_failure *failure);

/* Finds a program as seen from `directory`: on the environment's PATH, then in that directory.
 * Returns an allocated path, or NULL. A name with a slash is not searched for. */
char *spawn_find_program(const char *name, const struct list *environment, const char *directory);
/* The same, and announces each path before it tries it. */
typedef void spawn_path_callback(void *context, const char *path);
char *spawn_find_program_watched(const char *name, const struct list *environment,
                                 const char *directory, spawn_path_callback *trying, void *context);

/* Raises this process's soft limit to the hard one, and returns it. */
rlim_t spawn_raise_limit(int resource);

/* "exited with status 3" or "was killed by SIGSEGV (Segmentation fault)". Allocated. */
char *spawn_describe_end(int wait_status);
/* "SIGSEGV"; the result is valid until the next call. */
const char *spawn_signal_name(int signal_number);
/* A wait status as a shell reports it. */
int spawn_exit_status(int wait_status);
