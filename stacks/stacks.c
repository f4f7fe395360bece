/* One round of taking stacks.
 *
 * Under Yama only an ancestor may trace a process, so the daemon must hold the ranks itself. But
 * libdw may be absent, crash or block, so another program, minirun-stacks, unwinds them.
 *
 * One thread leads the round and holds the ranks. It must not block, so two more do what may: one
 * reads the ranks' memory maps, and one runs minirun-stacks. The leader waits for them only until
 * a deadline. When it ends, the kernel releases whatever it still traces. With --stacks always the
 * ranks have a tracer already, so that thread leads. */
#include "stacks/stacks.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/thread.h"
#include "protocol/timeouts.h"
#include "stacks/process.h"
#include "stacks/tracee.h"
#include "stacks/tracer.h"
#include "stacks/unwinder.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SEARCH_TIME 1.0   /* for the ranks' MPI processes, while ranks are held */
#define SLEEPERS_TIME 0.5 /* all that unwinding ranks in uninterruptible sleep may add */

enum { PAUSE_MICROSECONDS = 2000, MOST_WRAPPERS = 16 };

struct target {
    pid_t root;
    struct thread_sample crashed; /* its id is 0 unless the root is a thread that has crashed */
    /* Only for the leader: */
    pid_t chosen;
    bool is_sampled;
    /* Under the round's lock: */
    pid_t with_mpi;
    struct stack stack;
};

struct round {
    /* Only for the loop: */
    stacks_callback *callback; /* NULL once it has been called */
    void *context;
    struct watch *deadline;

    /* Only for the leader: */
    struct tracee **tracees;
    size_t tracee_count;

    /* Set before another thread reads them: */
    bool wants_frames;
    double began;
    struct process_table processes;
    struct unwinder unwinder;
    struct target *targets;
    size_t count;

    /* Under the lock: */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t users; /* the loop, and the threads */
    bool has_searched;
    bool has_tried_unwinder;
    bool is_unwound; /* or it never will be */
    struct finding *problem;
};

static void leave(struct round *round)
{
    pthread_mutex_lock(&round->lock);
    const bool is_last = --round->users == 0;
    pthread_mutex_unlock(&round->lock);
    if (!is_last)
        return;
    for (size_t i = 0; i < round->count; i++)
        stack_clear(&round->targets[i].stack);
    process_table_clear(&round->processes);
    unwinder_clear(&round->unwinder);
    finding_destroy(round->problem);
    pthread_cond_destroy(&round->changed);
    pthread_mutex_destroy(&round->lock);
    free(round->targets);
    free(round);
}

/* Returns whether the flag was set by the deadline. */
static bool await(struct round *round, const bool *flag, double deadline)
{
    const time_t seconds = (time_t)deadline;
    const struct timespec when = {seconds, (long)((deadline - (double)seconds) * 1e9)};
    pthread_mutex_lock(&round->lock);
    while (!*flag && pthread_cond_timedwait(&round->changed, &round->lock, &when) == 0)
        continue;
    const bool is_set = *flag;
    pthread_mutex_unlock(&round->lock);
    return is_set;
}

static void announce(struct round *round, bool *flag)
{
    pthread_mutex_lock(&round->lock);
    *flag = true;
    pthread_cond_broadcast(&round->changed);
    pthread_mutex_unlock(&round->lock);
}

static void set_problem(struct round *round, struct finding **place, struct finding *problem)
{
    pthread_mutex_lock(&round->lock);
    finding_append(place, problem);
    pthread_mutex_unlock(&round->lock);
}

/* The thread must end with leave(). */
static bool start_thread(struct round *round, void *(*function)(void *round))
{
    pthread_mutex_lock(&round->lock);
    const int cause = thread_start(function, round);
    round->users += cause == 0;
    pthread_mutex_unlock(&round->lock);
    if (cause)
        set_problem(round, &round->problem,
                    finding_as_warning(finding_create(STAGE_RUN, FINDING_NO_STACKS, "",
                                                      "no stacks: cannot start a thread: %s",
                                                      strerror(cause))));
    return cause == 0;
}

static void *search_for_mpi(void *context)
{
    struct round *round = context;
    pthread_detach(pthread_self());
    for (struct target *target = round->targets; target < round->targets + round->count; target++) {
        const struct mpi_processes found =
            process_find_mpi(&round->processes, target->root, round->wants_frames);
        char *second_program = found.farthest ? process_status(found.farthest, "Name") : NULL;
        pthread_mutex_lock(&round->lock);
        target->with_mpi = found.nearest;
        target->stack.mpi_library = found.library;
        target->stack.second_mpi_library = found.second_library;
        target->stack.second_program = second_program;
        pthread_mutex_unlock(&round->lock);
    }
    announce(round, &round->has_searched);
    leave(round);
    return NULL;
}

static void read_answers(struct round *round)
{
    enum unwinder_news news = UNWINDER_SILENT;
    double deadline = round->began + STACKS_HOLD_TIMEOUT;
    while (news != UNWINDER_ENDED && clock_now() < deadline) {
        struct stack answer = {0};
        uint32_t index = 0;
        news = unwinder_read(&round->unwinder, deadline - clock_now(), &index, &answer);
        pthread_mutex_lock(&round->lock);
        if (news == UNWINDER_ANSWERED && index < round->count)
            stack_move_frames(&round->targets[index].stack, &answer);
        pthread_mutex_unlock(&round->lock);
        stack_clear(&answer);
        if (round->unwinder.has_finished && deadline > clock_now() + SLEEPERS_TIME)
            deadline = clock_now() + SLEEPERS_TIME;
    }
}

static void *run_unwinder(void *context)
{
    struct round *round = context;
    pthread_detach(pthread_self());
    struct finding *problem = unwinder_start(&round->unwinder, round->began + STACKS_STOP_TIMEOUT);
    if (!problem) {
        announce(round, &round->has_tried_unwinder);
        read_answers(round);
        problem = unwinder_explain(&round->unwinder);
    }
    set_problem(round, &round->problem, problem);
    announce(round, &round->is_unwound);
    announce(round, &round->has_tried_unwinder);
    leave(round);
    return NULL;
}

static struct tracee *find_tracee(const struct round *round, pid_t pid)
{
    for (size_t i = 0; i < round->tracee_count; i++)
        if (round->tracees[i]->sample.pid == pid)
            return round->tracees[i];
    return NULL;
}

static struct tracee *add_tracee(struct round *round, pid_t pid)
{
    round->tracees = memory_grow(round->tracees, round->tracee_count, sizeof(struct tracee *));
    return round->tracees[round->tracee_count++] = tracee_create(pid);
}

/* Ranks that poll can leave us almost no CPU, so each is stopped as soon as it is seen. */
static void on_running_process(void *context, const struct process_table *so_far, pid_t pid)
{
    struct round *round = context;
    pid_t ancestor = pid;
    for (int depth = 0; round->wants_frames && ancestor && depth < MOST_WRAPPERS; depth++) {
        for (size_t i = 0; i < round->count; i++) {
            if (round->targets[i].root == ancestor) {
                tracee_interrupt(add_tracee(round, pid));
                return;
            }
        }
        ancestor = process_parent(so_far, ancestor);
    }
}

static void observe(struct round *round, struct target *target, bool was_running)
{
    const struct stack seen = process_observe(target->chosen);
    struct stack *stack = &target->stack;
    pthread_mutex_lock(&round->lock);
    stack->pid = seen.pid;
    stack->state = was_running ? PROCESS_RUNNING : seen.state;
    text_replace(&stack->program, seen.program);
    text_replace(&stack->kernel_function, seen.kernel_function);
    pthread_mutex_unlock(&round->lock);
}

static void choose_crashed_threads(struct round *round)
{
    for (struct target *target = round->targets; target < round->targets + round->count; target++) {
        target->chosen = target->root;
        tracee_set_crashed(add_tracee(round, target->root), &target->crashed);
    }
}

static void choose_processes(struct round *round)
{
    /* The ranks' processes were started after the first rank, so most have higher ids. */
    round->processes = process_table_read(round->targets[0].root, on_running_process, round);
    if (start_thread(round, search_for_mpi))
        await(round, &round->has_searched,
              clock_now() + (round->wants_frames ? SEARCH_TIME : STACKS_STOP_TIMEOUT));
    for (struct target *target = round->targets; target < round->targets + round->count; target++) {
        pthread_mutex_lock(&round->lock);
        target->chosen = target->with_mpi;
        pthread_mutex_unlock(&round->lock);
        if (!target->chosen)
            target->chosen = process_behind_wrappers(&round->processes, target->root);
        observe(round, target, find_tracee(round, target->chosen));
    }
}

static void note_busy_descriptors(struct round *round, struct target *target,
                                  const struct sample *sample)
{
    uint32_t busy = 0;
    for (uint32_t i = 0; i < sample->thread_count && sample->is_held; i++) {
        const long fd = process_call_argument(sample->threads[i].id);
        busy |= fd >= 0 && fd < (long)sizeof busy * CHAR_BIT ? 1U << fd : 0;
    }
    pthread_mutex_lock(&round->lock);
    target->stack.busy_descriptors = busy;
    pthread_mutex_unlock(&round->lock);
}

/* Returns whether the target is done with. */
static bool send_sample(struct round *round, struct target *target, bool is_last_chance)
{
    struct tracee *tracee = find_tracee(round, target->chosen);
    if (!tracee)
        tracee = add_tracee(round, target->chosen);
    tracee->sample.index = (uint32_t)(target - round->targets);
    if (!tracee_sample(tracee, is_last_chance))
        return false;
    if (!tracee->sample.is_held && process_state(target->chosen) != PROCESS_STOPPED)
        observe(round, target, false);
    note_busy_descriptors(round, target, &tracee->sample);
    set_problem(round, &target->stack.problem, tracee->problem);
    tracee->problem = NULL;
    if (tracee->sample.thread_count > 0 &&
        sample_send(round->unwinder.socket, &tracee->sample, tracee->memory_fd) < 0)
        unwinder_end_input(&round->unwinder); /* so that the others do not wait for it too */
    file_close(&tracee->memory_fd);
    return true;
}

static void send_samples(struct round *round)
{
    for (size_t left = round->count; left > 0; usleep(left > 0 ? PAUSE_MICROSECONDS : 0)) {
        const bool is_last_chance = clock_now() > round->began + STACKS_STOP_TIMEOUT;
        for (size_t i = 0; i < round->count; i++) {
            struct target *target = &round->targets[i];
            if (!target->is_sampled &&
                (target->is_sampled = send_sample(round, target, is_last_chance)))
                left--;
        }
    }
    unwinder_end_input(&round->unwinder);
}

static bool lacks_an_explanation(const struct stack *stack)
{
    return !stack_is_known(stack) && !stack->problem && stack->state != PROCESS_UNINTERRUPTIBLE &&
           stack->state != PROCESS_ENDED;
}

/* The threads may still be at work, so the caller gets what they have so far. */
static size_t unanswered_rounds;

bool stacks_are_idle(void)
{
    return unanswered_rounds == 0;
}

static void answer(void *context)
{
    struct round *round = context;
    if (!round->callback)
        return;
    struct stack *stacks = memory_new(round->count, sizeof *stacks);
    pthread_mutex_lock(&round->lock);
    for (size_t i = 0; i < round->count; i++) {
        stacks[i] = round->targets[i].stack;
        round->targets[i].stack = (struct stack){0};
        if (round->problem && !stacks[i].problem && stacks[i].state != PROCESS_UNINTERRUPTIBLE)
            stacks[i].problem = finding_copy_one(round->problem);
        else if (round->wants_frames && lacks_an_explanation(&stacks[i]))
            stacks[i].problem = unwinder_too_slow();
    }
    pthread_mutex_unlock(&round->lock);
    stacks_callback *callback = round->callback;
    round->callback = NULL;
    unanswered_rounds--;
    loop_destroy(&round->deadline);
    callback(round->context, stacks, round->count);
    for (size_t i = 0; i < round->count; i++)
        stack_clear(&stacks[i]);
    free(stacks);
}

static void on_finished(void *round)
{
    answer(round);
    leave(round);
}

static void lead_round(void *context)
{
    struct round *round = context;
    if (round->targets->crashed.id)
        choose_crashed_threads(round);
    else
        choose_processes(round);
    if (round->wants_frames && start_thread(round, run_unwinder) &&
        await(round, &round->has_tried_unwinder, round->began + STACKS_STOP_TIMEOUT)) {
        if (!await(round, &round->is_unwound, 0))
            send_samples(round);
        if (!await(round, &round->is_unwound, round->began + STACKS_HOLD_TIMEOUT))
            set_problem(round, &round->problem, unwinder_too_slow());
    }
    for (size_t i = 0; i < round->tracee_count; i++)
        tracee_destroy(round->tracees[i]);
    free(round->tracees);
    mailbox_post(on_finished, round);
    leave(round);
}

static void *lead_on_own_thread(void *round)
{
    pthread_detach(pthread_self());
    lead_round(round);
    return NULL;
}

static struct round *create_round(size_t count, bool wants_frames, stacks_callback *callback,
                                  void *context)
{
    struct round *round = memory_new(1, sizeof *round);
    *round = (struct round){.callback = callback,
                            .context = context,
                            .deadline = loop_timer(answer, round),
                            .wants_frames = wants_frames,
                            .began = clock_now(),
                            .unwinder = unwinder_prepare(),
                            .targets = memory_new(count, sizeof *round->targets),
                            .count = count,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .users = 1};
    unanswered_rounds++;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&round->changed, &attributes);
    return round;
}

static bool lead_on_tracer(struct round *round)
{
    round->users++;
    if (round->wants_frames && !round->targets->crashed.id && tracer_run(lead_round, round))
        return true;
    round->users--;
    return false;
}

static void begin_round(struct round *round)
{
    mailbox_open();
    loop_start_after(round->deadline, STACKS_TIMEOUT);
    if (round->count == 0 || !(lead_on_tracer(round) || start_thread(round, lead_on_own_thread)))
        mailbox_post(on_finished, round);
}

static void begin_round_for(struct round *round, const pid_t *pids)
{
    for (size_t i = 0; i < round->count; i++)
        round->targets[i].root = pids[i];
    begin_round(round);
}

void stacks_take(const pid_t *pids, size_t count, stacks_callback *callback, void *context)
{
    begin_round_for(create_round(count, true, callback, context), pids);
}

void stacks_look(const pid_t *pids, size_t count, stacks_callback *callback, void *context)
{
    begin_round_for(create_round(count, false, callback, context), pids);
}

void stacks_take_crashed(const struct thread_sample *threads, size_t count,
                         stacks_callback *callback, void *context)
{
    struct round *round = create_round(count, true, callback, context);
    for (size_t i = 0; i < count; i++)
        round->targets[i] = (struct target){threads[i].id, .crashed = threads[i]};
    begin_round(round);
}
