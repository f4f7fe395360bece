/* The stand-in MOM's job and its tasks: processes on the test cluster's nodes, started and ended
 * the way PBS does it. */
#pragma once

#include "common/list.h"

#include <stdint.h>
#include <sys/types.h>

enum { MOST_TASKS = 1024, SCRIPT_TASK = 1 };

struct task {
    uint32_t id;
    uint32_t line; /* TM's node id */
    pid_t pid;     /* 0 once it has ended */
    uint32_t status;
};

struct job {
    bool torque;
    struct list nodes; /* the cluster's name for each line of the node file */
    struct list base_environment;
    struct task tasks[MOST_TASKS]; /* the first is the job script */
    size_t task_count;
};

/* A new task counts as ended, with status 0, until it is started. */
struct task *task_add(struct job *job, uint32_t line);
struct task *task_find(struct job *job, uint32_t id);
/* Its PBS_NODENUM, which counts hosts where a node id counts lines. The first node is 0. */
size_t task_host(const struct job *job, const struct task *task);

/* The job script keeps this process's environment, directory and streams. */
void task_start_script(struct job *job, char **argv);
/* Any other task keeps nothing. */
void task_start(const struct job *job, struct task *task, char **argv, const struct list *envp);
/* Signals its whole session. */
void task_signal(const struct task *task, int signal_number);
/* Notes which tasks have ended, and kills the rest of their sessions. */
void task_reap(struct job *job);
