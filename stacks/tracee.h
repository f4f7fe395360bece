/* Holds a process still with ptrace, and reads its registers. One thread must make all the calls
 * for a tracee, and then end: a process in uninterruptible sleep is only released by that.
 *
 * No signal is sent, so nothing stays pending if we die. A stopped process stays stopped. */
#pragma once

#include "common/finding.h"
#include "stacks/sample.h"

#define TRACEE_YAMA_MODE "/proc/sys/kernel/yama/ptrace_scope"

struct tracee {
    struct sample sample;
    int memory_fd;
    struct finding *problem; /* why there is no sample; the caller may take it over */

    /* Only for tracee.c: */
    bool was_interrupted; /* in all its threads */
    bool was_traced;      /* by this thread, for stacks/tracer.h, which lets it go on */
    int refusal;          /* an errno */
    pid_t seized[SAMPLE_MOST_THREADS];
    size_t seized_count;
    size_t next; /* the first of those that has not been sampled or given up */
    double asleep_since;
};

struct tracee *tracee_create(pid_t pid) __attribute__((returns_nonnull));
/* For a thread that is held already, on its way out. */
void tracee_set_crashed(struct tracee *tracee, const struct thread_sample *thread);
/* Has its main thread stop, without waiting for that. */
void tracee_interrupt(struct tracee *tracee);
/* Does what can be done now, which includes the above. Call it until it returns true: the sample
 * then has the threads that have stopped. */
bool tracee_sample(struct tracee *tracee, bool is_last_chance);
/* Lets the process go on. */
void tracee_destroy(struct tracee *tracee);

/* Of a thread that we hold. */
bool tracee_read_registers(pid_t id, struct thread_sample *thread);
/* `cause` is ptrace's errno. */
struct finding *tracee_explain_refusal(pid_t pid, int cause);
