/* A failed rank's stack has three sources:
 *
 *   it aborts                    it is still there, and is unwound
 *   it crashes, and is traced    the tracer holds it on its way out, and it is unwound
 *   it crashes otherwise         the backtrace that it may have printed is resolved
 *
 * Ranks often fail together. Those that come during one round of unwinding share the next, and
 * equal backtraces are resolved once. */
#include "daemon/failure_stack.h"

#include "common/memory.h"
#include "common/text.h"
#include "daemon/rank_environment.h"
#include "diagnose/backtrace.h"
#include "stacks/stacks.h"
#include "stacks/unwinder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

enum { MOST_BACKTRACES = 64 };

struct waiter {
    struct rank *rank;
    failure_stack_found *found; /* NULL for a crash, which the rank may survive */
    struct crash crash;
};

struct waiters {
    struct waiter *each;
    size_t count;
};

struct queue {
    struct waiters in_round;
    struct waiters for_next;
};

struct resolution {
    const struct app *app;
    char *identity;
    struct unwinder unwinder;
    bool is_done;
    struct stack stack;
    struct waiters waiters;
};

static struct {
    struct queue aborts;
    struct queue crashes;
    struct resolution resolutions[MOST_BACKTRACES];
    size_t resolution_count;
} state;

static void add_waiter(struct waiters *waiters, struct waiter waiter)
{
    waiters->each = memory_grow(waiters->each, waiters->count, sizeof waiter);
    waiters->each[waiters->count++] = waiter;
}

static void clear_waiters(struct waiters *waiters)
{
    free(waiters->each);
    *waiters = (struct waiters){0};
}

static struct failure_stack *result_of(struct rank *rank)
{
    if (!rank->failure_stack)
        rank->failure_stack = memory_new(1, sizeof *rank->failure_stack);
    return rank->failure_stack;
}

static void forget(struct failure_stack *result)
{
    stack_clear(&result->stack);
    *result = (struct failure_stack){0};
}

static void keep(struct rank *rank, const struct stack *stack)
{
    stack_clear(&result_of(rank)->stack);
    rank->failure_stack->stack = stack_copy(stack);
}

/* The PMI client of MPICH 4.0 and Intel MPI sends no text with an abort, and waits for an answer.
 * Later ones return at once, so the rank must have been frozen while it was still sending. */
static bool has_moved_on(const struct rank *rank, const struct stack *stack)
{
    int unread = 0;
    if (!rank->frozen || !stack_is_known(stack))
        return false;
    ioctl(rank->pmi_fd, FIONREAD, &unread);
    const bool waits_in_abort = !*rank->abort_text && stack_is_in_mpi(stack) &&
                                strstr(buffer_text(&rank->stderr_tail), stack->call);
    return unread > 0 || rank->pmi.input.length > 0 ||
           !(waits_in_abort || (stack->busy_descriptors & 1U << RANK_PMI_FD));
}

static void start_round(struct queue *queue);

static void on_unwound(void *context, const struct stack *stacks, size_t count)
{
    struct queue *queue = context;
    for (size_t i = 0; i < count; i++) {
        const struct waiter *waiter = &queue->in_round.each[i];
        struct failure_stack *result = result_of(waiter->rank);
        result->has_moved_on = has_moved_on(waiter->rank, &stacks[i]);
        keep(waiter->rank, result->has_moved_on ? &(struct stack){0} : &stacks[i]);
        result->crash = waiter->crash;
        if (waiter->found)
            waiter->found(waiter->rank);
        else
            tracer_release(waiter->crash.thread.id);
    }
    clear_waiters(&queue->in_round);
    start_round(queue);
}

static void start_round(struct queue *queue)
{
    if (queue->in_round.count > 0 || queue->for_next.count == 0)
        return;
    const struct waiters round = queue->in_round = queue->for_next;
    queue->for_next = (struct waiters){0};
    pid_t *pids = memory_new(round.count, sizeof *pids);
    struct thread_sample *threads = memory_new(round.count, sizeof *threads);
    for (size_t i = 0; i < round.count; i++) {
        const struct rank *rank = round.each[i].rank;
        pids[i] = rank->frozen ? rank->frozen : rank->pid;
        threads[i] = round.each[i].crash.thread;
    }
    if (queue == &state.crashes)
        stacks_take_crashed(threads, round.count, on_unwound, queue);
    else
        stacks_take(pids, round.count, on_unwound, queue);
    free(threads);
    free(pids);
}

static bool wants_stack(const struct rank *rank)
{
    return !(rank->local->start.flags & START_STACKS_NEVER) && !rank->stopped_by_us &&
           rank->pid > 0;
}

void failure_stack_of_abort(struct rank *rank, failure_stack_found *found)
{
    forget(result_of(rank));
    if (!wants_stack(rank) || rank->state == RANK_ENDED) {
        found(rank);
        return;
    }
    add_waiter(&state.aborts.for_next, (struct waiter){rank, .found = found});
    start_round(&state.aborts);
}

static bool is_own_fault(const struct crash *crash)
{
    return WIFSIGNALED(crash->wait_status) && !crash->was_told_to_end;
}

/* The script of a program that has crashed may go on to end its helpers. */
static bool hides_crash(const struct rank *rank, const struct crash *later)
{
    return rank->failure_stack && is_own_fault(&rank->failure_stack->crash) && !is_own_fault(later);
}

static void claim_crash(struct rank *rank, void *context)
{
    struct waiter *waiter = context;
    if (rank->pid == waiter->crash.root && rank->state != RANK_ENDED && !rank->aborted &&
        wants_stack(rank) && !hides_crash(rank, &waiter->crash))
        waiter->rank = rank;
}

static void on_crashed(void *daemon, const struct crash *crash)
{
    struct waiter waiter = {.crash = *crash};
    daemon_for_each_rank(daemon, claim_crash, &waiter);
    if (!waiter.rank) {
        tracer_release(crash->thread.id);
        return;
    }
    add_waiter(&state.crashes.for_next, waiter);
    start_round(&state.crashes);
}

static void on_refused(void *daemon, struct finding *problem)
{
    daemon_report(daemon, problem);
}

spawn_hook *failure_stack_prepare(struct local_world *local)
{
    if (!(local->start.flags & START_STACKS_ALWAYS))
        return NULL;
    tracer_start((struct tracer_handlers){on_crashed, on_refused, local->daemon});
    return tracer_adopt_self;
}

static void tell_waiters(struct resolution *resolution)
{
    struct waiters waiters = resolution->waiters;
    resolution->waiters = (struct waiters){0};
    for (size_t i = 0; i < waiters.count; i++) {
        keep(waiters.each[i].rank, &resolution->stack);
        waiters.each[i].found(waiters.each[i].rank);
    }
    clear_waiters(&waiters);
}

static void on_resolved(void *context, int wait_status)
{
    struct resolution *resolution = context;
    resolution->stack = unwinder_finish_resolving(&resolution->unwinder, wait_status);
    resolution->is_done = true;
    unwinder_clear(&resolution->unwinder);
    tell_waiters(resolution);
}

static void start_resolving(struct resolution *resolution, const struct rank *rank,
                            const char *said)
{
    struct diagnose_request request = {
        .argv = rank->program->argv,
        .environment = rank_environment_base(rank->local, rank->app, rank->program->directory),
        .directory = rank->program->directory,
        .stderr_tail = said};
    resolution->unwinder = unwinder_prepare();
    if (unwinder_start_resolving(&resolution->unwinder, &request, rank->began))
        loop_on_child(resolution->unwinder.capture.pid, on_resolved, resolution);
    else
        on_resolved(resolution, 0);
    list_clear(&request.environment);
}

/* NULL if it has printed no backtrace, or there have been too many different ones. */
static struct resolution *find_resolution(const struct rank *rank, const char *said)
{
    struct printed_backtrace backtrace = backtrace_parse(said);
    char *identity = backtrace_identity(&backtrace);
    backtrace_clear(&backtrace);
    struct resolution *resolution = state.resolutions;
    struct resolution *const end = resolution + state.resolution_count;
    while (resolution < end &&
           (resolution->app != rank->app || !text_equal(resolution->identity, identity)))
        resolution++;
    if (resolution < end || !*identity || state.resolution_count == MOST_BACKTRACES) {
        free(identity);
        return resolution < end ? resolution : NULL;
    }
    state.resolution_count++;
    *resolution = (struct resolution){.app = rank->app, .identity = identity};
    start_resolving(resolution, rank, said);
    return resolution;
}

/* A script may well end its own children with SIGTERM. */
static bool explains_end(const struct rank *rank, const struct crash *crash)
{
    return !crash->was_told_to_end ||
           spawn_exit_status(crash->wait_status) == spawn_exit_status(rank->wait_status);
}

void failure_stack_of_end(struct rank *rank, const char *said, failure_stack_found *found)
{
    struct failure_stack *result = result_of(rank);
    if (!explains_end(rank, &result->crash))
        forget(result);
    struct resolution *resolution =
        wants_stack(rank) && !stack_is_known(&result->stack) ? find_resolution(rank, said) : NULL;
    if (!resolution) {
        found(rank);
        return;
    }
    add_waiter(&resolution->waiters, (struct waiter){rank, .found = found});
    if (resolution->is_done)
        tell_waiters(resolution);
}
