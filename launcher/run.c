/* The driver. Other files only record what happens and call job_advance. The job's whole life is
 * the switch in step(). */
#include "launcher/run.h"

#include <signal.h>
#include <sys/resource.h>

#include "common/clock.h"
#include "common/spawn.h"
#include "common/thread.h"
#include "launcher/admission.h"
#include "launcher/builds.h"
#include "launcher/capacity.h"
#include "launcher/hang/hang.h"
#include "launcher/network/network_watch.h"
#include "launcher/parts.h"
#include "launcher/progress.h"
#include "launcher/ship/ship.h"
#include "launcher/signals.h"
#include "launcher/starter/starter.h"
#include "launcher/state/exit_policy.h"
#include "launcher/state/node_send.h"
#include "launcher/tools/skip.h"
#include "launcher/tools/terminal.h"
#include "launcher/world_retire.h"
#include "launcher/world_spawn.h"
#include "protocol/timeouts.h"

struct run {
    struct job *job;
    struct watch *phase_deadline;
    struct watch *time_limit;
    struct watch *start_pause;
    struct watch *signal_wait;
    struct progress progress;
    struct world_start world_start;
    struct rank_table *first_world; /* NULL until it is placed */
    struct world_spawn *world_spawn;
    struct ship *ship;   /* NULL without --ship */
    struct check *check; /* NULL without --check */
    struct skip *skip;   /* NULL without --skip-bad-nodes */
    double entered_at;   /* this phase */
    bool is_listening;
};

static struct run the_run;

static const struct {
    const char *name;
    double limit; /* 0 where other deadlines bound it */
} phases[] = {
    [JOB_STARTING] = {"starting nodes", 0},
    [JOB_PREPARING] = {"preparing nodes", 0},
    [JOB_RUNNING] = {"running ranks", 0},
    [JOB_SETTLING] = {"letting failures settle", SETTLE_TIME},
    [JOB_STOPPING] = {"stopping ranks", STOP_TIMEOUT},
    [JOB_FINISHING] = {"cleaning up", FINISH_TIMEOUT},
    [JOB_LEAVING] = {"waiting for keepers", KEEPER_EXIT_TIMEOUT},
    [JOB_OVER] = {NULL, 0},
};

static void enter(struct run *run, enum job_phase phase)
{
    job_set_phase(run->job, phase);
    run->entered_at = clock_now();
    trace_phase(run->job->parts.trace, phases[phase].name);
    progress_update(&run->progress, run->job);
    node_any_was_busy(run->job); /* what came before this phase does not count */
    loop_stop(run->phase_deadline);
    if (phases[phase].limit > 0)
        loop_start_after(run->phase_deadline, phases[phase].limit);
}

static bool is_overdue(const struct run *run)
{
    return !loop_is_started(run->phase_deadline);
}

/* Returns whether to give up on the phase. A slow link or a slow reader is no failure: while either
 * is at work the phase gets its time again, unless the job was interrupted. It always does
 * until --kill-after is over. A job that has not failed waits for a silent node as it would at
 * any other time. */
static bool extend_or_give_up(struct run *run)
{
    const struct job *job = run->job;
    if (!is_overdue(run))
        return false;
    const bool nodes_were_busy = node_any_was_busy(job);
    const bool reader_was_busy =
        job->phase == JOB_FINISHING && console_was_busy(job->parts.console);
    const bool awaits_silent_node = !job->doomed && node_any_was_silent(job, FINISH_TIMEOUT);
    const bool may_be_saving = job->phase == JOB_STOPPING && !job->is_killed &&
                               clock_now() - loop_counts_from(run->entered_at) <
                                   job->options.kill_after + STOP_TIMEOUT - KILL_GRACE;
    if (!may_be_saving &&
        (job->stop_signal || !(nodes_were_busy || reader_was_busy || awaits_silent_node)))
        return true;
    if (awaits_silent_node)
        trace_event(job->parts.trace, TRACE_LAUNCHER, "a link is silent; it gets --node-timeout");
    loop_start_after(run->phase_deadline, phases[job->phase].limit);
    return false;
}

/* Returns whether our own SIGTERM may still come, as it does when a batch job is cancelled. */
static bool wait_for_signal(struct run *run)
{
    const double left = blame_awaits_signal_until(&run->job->report) - clock_now();
    if (left > 0)
        loop_start_after(run->signal_wait, left);
    return left > 0;
}

static void prepare(struct run *run)
{
    enter(run, JOB_PREPARING);
    if (run->ship && (!run->job->doomed || run->check))
        ship_start(run->ship);
}

/* Returns whether it is done. */
static bool continue_preparing(const struct run *run)
{
    return run->job->nodes_preparing == 0 && (!run->check || check_advance(run->check)) &&
           (!run->skip || skip_advance(run->skip));
}

/* No rank starts before it is known that their output files can be created. */
static void start_ranks(struct run *run)
{
    if (!run->first_world)
        run->first_world = world_start_place_first(&run->world_start);
    if (!run->first_world || console_is_creating(run->job->parts.console))
        return;
    enter(run, JOB_RUNNING);
    world_start_first(&run->world_start, run->first_world);
    hang_note_activity(run->job->parts.hang);
}

static void stop_ranks(struct run *run)
{
    const struct job *job = run->job;
    enter(run, JOB_STOPPING);
    network_watch_explain(run->job); /* first, while the ranks still have their sockets */
    node_broadcast(job, MESSAGE_STOP,
                   message_number_pack(job->stop_signal ? (uint32_t)job->stop_signal : SIGTERM));
}

/* A ready node is to clean up, and one that is still starting is dropped. */
static void finish(struct run *run)
{
    struct job *job = run->job;
    enter(run, JOB_FINISHING);
    exit_policy_warn_of_singletons(job);
    builds_ask(job);
    for (struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        if (node->state == NODE_READY)
            node_send(node, MESSAGE_FINISH, NO_BODY);
        else
            node_drop(node);
    }
}

static void give_up_finishing(struct run *run)
{
    struct job *job = run->job;
    console_discard(job->parts.console);
    for (struct node *node = job->nodes; node < job->nodes + job->node_count; node++)
        if (node->state == NODE_READY)
            node_fail(node,
                      finding_create(STAGE_DAEMON, FINDING_NODE_SILENT, "",
                                     "minirun's daemon did not finish cleaning up"),
                      ACCOUNT_GUESS);
}

static void leave(struct run *run)
{
    enter(run, JOB_OVER);
    for (uint32_t i = 0; i < run->job->node_count; i++)
        node_abandon(&run->job->nodes[i]);
}

/* Takes at most one step. */
static void step(struct run *run)
{
    struct job *job = run->job;
    switch (job->phase) {
    case JOB_STARTING:
        if (job->stop_signal)
            finish(run);
        else if (!job_is_starting_nodes(job))
            prepare(run);
        break;
    case JOB_PREPARING:
        if (!job->stop_signal && !continue_preparing(run))
            break;
        if (job->doomed || run->check)
            finish(run);
        else
            start_ranks(run);
        break;
    case JOB_RUNNING:
        if (job->ranks_running == 0 && network_watch_explain(job))
            finish(run);
        else if (job->doomed && !terminal_is_in_use(job))
            enter(run, JOB_SETTLING);
        break;
    case JOB_SETTLING:
        if (hang_is_taking_last_stacks(job->parts.hang))
            break;
        if (job->ranks_running == job->ranks_aborting || job->stop_signal || is_overdue(run))
            stop_ranks(run);
        break;
    case JOB_STOPPING:
        if (job->ranks_running > 0 && extend_or_give_up(run))
            exit_policy_fail_survivors(job);
        if (job->ranks_running == 0 && network_watch_explain(job))
            finish(run);
        break;
    case JOB_FINISHING:
        if (job->nodes_in[NODE_READY] == 0 && console_is_idle(job->parts.console))
            enter(run, JOB_LEAVING);
        else if (extend_or_give_up(run))
            give_up_finishing(run);
        break;
    case JOB_LEAVING:
        if ((job->keepers_alive == 0 || is_overdue(run)) && !wait_for_signal(run))
            leave(run);
        break;
    case JOB_OVER:
        loop_quit();
        break;
    }
}

static void on_advance(void *context)
{
    struct run *run = context;
    if (!run->is_listening)
        return;
    /* A timer of 0 lets the loop serve the nodes that have started before we start more. */
    if (!loop_is_started(run->start_pause) && starter_start_queued(run->job))
        loop_start_after(run->start_pause, 0);
    if (run->ship)
        ship_advance(run->ship);
    world_retire_advance(run->job);
    world_spawn_advance(run->world_spawn, &run->world_start, run->ship);
    enum job_phase before = JOB_OVER;
    do {
        before = run->job->phase;
        step(run);
    } while (run->job->phase != before);
    terminal_advance(run->job);
}

static void on_time_limit(void *context)
{
    struct job *job = context;
    /* The ranks have ended and their output is written, so the job was in time. */
    if (job->phase == JOB_LEAVING && console_is_idle(job->parts.console))
        return;
    struct finding *reason = finding_create(
        STAGE_RUN, FINDING_TIME_LIMIT, "", "the time limit of %g s is up", job->options.time_limit);
    reason->status = STATUS_TIME_LIMIT;
    hang_take_last_stacks(job->parts.hang);
    job_interrupt(job, SIGTERM, reason);
}

static void on_listening(void *context)
{
    struct run *run = context;
    struct job *job = run->job;
    for (uint32_t i = 0; i < job->node_count && !job->doomed; i++)
        if (job->nodes[i].host->needed)
            node_enqueue(&job->nodes[i]);
    run->is_listening = true;
    job_advance(job);
}

static int set_up(struct run *run, struct job *job, struct error *error)
{
    *run = (struct run){.job = job,
                        .time_limit = run->time_limit,
                        .phase_deadline = loop_timer(on_advance, run),
                        .start_pause = loop_timer(on_advance, run),
                        .signal_wait = loop_timer(on_advance, run),
                        .world_spawn = world_spawn_create(job),
                        .check = job->options.mode == MODE_CHECK ? check_create(job) : NULL,
                        .skip = job->options.skips_bad_nodes ? skip_create(job) : NULL};
    world_start_init(&run->world_start, job);
    spawn_raise_limit(RLIMIT_NOFILE);
    parts_create(job, run->world_spawn, loop_timer(on_advance, run));
    if (job->options.ship)
        run->ship = ship_create(job);
    while (!job->stop_signal &&
           (console_is_creating(job->parts.console) || (run->ship && ship_is_listing(run->ship))))
        loop_turn();
    if (terminal_check(job, error) < 0 || starter_try_path(job, error) < 0)
        return -1;
    if (job->stop_signal)
        return 0;
    if (trace_failure(job->parts.trace))
        return error_set(error, "%s", trace_failure(job->parts.trace));
    if ((run->ship && ship_check(run->ship, error) < 0) || capacity_check(job, error) < 0)
        return -1;
    return admission_open(job, error);
}

void run_begin(struct job *job)
{

    mailbox_open(); /* the console needs it even to say that descriptors have run out */
    parts_create_console(job);
    signals_watch(job);
    the_run.time_limit = loop_wall_timer(on_time_limit, job);
    if (job->options.time_limit > 0)
        loop_start_after(the_run.time_limit, job->options.time_limit);
}

int run_job(struct job *job, struct check **check, struct error *error)
{
    struct run *run = &the_run;
    if (set_up(run, job, error) < 0)
        return -1;
    if (job->stop_signal)
        return 0;
    enter(run, JOB_STARTING);
    admission_add_rdma(on_listening, run);

    loop_run();

    run->is_listening = false; /* the loop will run again, to write the report */
    admission_close();
    if (run->check)
        check_conclude(run->check);
    *check = run->check;
    return 0;
}
