/* A job from start to end. */
#include "launcher/job.h"

#include "common/memory.h"
#include "launcher/check/check.h"
#include "launcher/console/console.h"
#include "launcher/console/input.h"
#include "launcher/console/progress.h"
#include "launcher/judge.h"
#include "launcher/reception.h"
#include "launcher/report/report_text.h"
#include "launcher/ship/ship.h"
#include "launcher/signals.h"
#include "launcher/starter/starter.h"
#include "launcher/trace.h"
#include "launcher/verbs.h"
#include "launcher/wireup/dynamic.h"

#include <signal.h>
#include <sodium.h>

/* How long each phase may last; 0 where other deadlines bound it. Stopping includes the daemons'
 * grace between SIGTERM and SIGKILL. */
static const struct {
    const char *name;
    double limit;
} phases[] = {
    [JOB_STARTING] = {"starting nodes", 0},     [JOB_PREPARING] = {"preparing nodes", 0},
    [JOB_RUNNING] = {"running ranks", 0},       [JOB_SETTLING] = {"letting failures settle", 1.5},
    [JOB_STOPPING] = {"stopping ranks", 8},     [JOB_FINISHING] = {"cleaning up", 20},
    [JOB_LEAVING] = {"waiting for keepers", 5}, [JOB_OVER] = {"over", 0},
};

static void enter(struct job *job, enum job_phase phase)
{
    job->phase = phase;
    trace_phase(phase == JOB_OVER ? NULL : phases[phase].name);
    progress_update(job);
    loop_stop(job->phase_deadline);
    if (phases[phase].limit > 0)
        loop_start_after(job->phase_deadline, phases[phase].limit);
}

static bool is_overdue(const struct job *job)
{
    return !loop_is_started(job->phase_deadline);
}

void job_tell_nodes(struct job *job, enum message_type type, uint32_t number)
{
    for (uint32_t i = 0; i < job->node_count; i++) {
        struct buffer body = {0};
        pack_u32(&body, number);
        link_send(job->nodes[i].link, type, &body);
    }
}

bool job_is_starting_nodes(const struct job *job)
{
    const uint32_t *in = job->nodes_in;
    return in[NODE_QUEUED] + in[NODE_STARTING] + in[NODE_KEPT] + in[NODE_LINKED] > 0;
}

static void on_time_limit(void *context)
{
    struct job *job = context;
    struct finding *reason = finding_create("run", "time-limit", "", "the time limit of %g s is up",
                                            job->options.time_limit);
    reason->status = STATUS_TIME_LIMIT;
    job_interrupt(job, SIGTERM, reason);
}

static void start_ranks(struct job *job)
{
    struct error error;
    struct placement placement = {0};
    verbs_steer(job);
    const bool placed = plan_place(&job->plan, &placement, &error) == 0;
    job_note_plan_warnings(job);
    if (placed)
        plan_display(&job->plan, &placement);
    if (!placed || !roster_start(job, &placement, &error))
        job_note(job, NULL, finding_create("usage", "usage", "", "%s", error.text));
    else
        input_start(job);
    if (!job->doomed)
        report_text_say_warnings(&job->report);
}

static void finish(struct job *job)
{
    enter(job, JOB_FINISHING);
    judge_singletons(job);
    for (uint32_t i = 0; i < job->node_count; i++)
        node_dismiss(&job->nodes[i]);
}

static void prepare(struct job *job)
{
    enter(job, JOB_PREPARING);
    if (job->options.ship && (!job->doomed || job->options.mode == MODE_CHECK))
        ship_start(job);
}

static bool is_prepared(struct job *job)
{
    return job->nodes_preparing == 0 && (job->options.mode != MODE_CHECK || check_advance(job));
}

static void stop_ranks(struct job *job)
{
    enter(job, JOB_STOPPING);
    job_tell_nodes(job, MESSAGE_STOP, job->stop_signal ? (uint32_t)job->stop_signal : SIGTERM);
}

/* A slow reader of our output is the user's business, unless the user wants us gone. */
static void finish_overdue(struct job *job)
{
    if (console_was_busy() && !job->stop_signal) {
        loop_start_after(job->phase_deadline, phases[JOB_FINISHING].limit);
        return;
    }
    console_discard();
    for (uint32_t i = 0; i < job->node_count; i++)
        if (job->nodes[i].state == NODE_READY)
            node_fail(&job->nodes[i],
                      finding_create("daemon", "node-silent", "",
                                     "minirun's daemon did not finish cleaning up"));
}

static void leave(struct job *job)
{
    enter(job, JOB_OVER);
    for (uint32_t i = 0; i < job->node_count; i++)
        node_abandon(&job->nodes[i]);
}

/* Takes at most one step. */
static void step(struct job *job)
{
    switch (job->phase) {
    case JOB_STARTING:
        if (job->stop_signal)
            finish(job);
        else if (!job_is_starting_nodes(job))
            prepare(job);
        break;
    case JOB_PREPARING:
        if (!job->stop_signal && !is_prepared(job))
            break;
        if (job->doomed || job->options.mode == MODE_CHECK) {
            finish(job);
            break;
        }
        enter(job, JOB_RUNNING);
        start_ranks(job);
        break;
    case JOB_RUNNING:
        if (job->ranks_running == 0)
            finish(job);
        else if (job->doomed)
            enter(job, JOB_SETTLING);
        break;
    case JOB_SETTLING:
        if (job->ranks_running == job->ranks_aborting || job->stop_signal || is_overdue(job))
            stop_ranks(job);
        break;
    case JOB_STOPPING:
        if (job->ranks_running > 0 && is_overdue(job))
            judge_survivors(job);
        if (job->ranks_running == 0)
            finish(job);
        break;
    case JOB_FINISHING:
        if (job->nodes_in[NODE_READY] == 0 && console_is_idle())
            enter(job, JOB_LEAVING);
        else if (is_overdue(job))
            finish_overdue(job);
        break;
    case JOB_LEAVING:
        if (job->keepers_alive == 0 || is_overdue(job))
            leave(job);
        break;
    case JOB_OVER:
        if (console_is_idle())
            loop_quit();
        break;
    }
}

static void on_advance(void *context)
{
    struct job *job = context;
    starter_start_queued(job);
    dynamic_advance(job);
    enum job_phase before = JOB_OVER;
    do {
        before = job->phase;
        step(job);
    } while (job->phase != before);
}

void job_advance(struct job *job)
{
    if (job->advance)
        loop_trigger(job->advance);
}

struct incident *job_note(struct job *job, const struct node *node, struct finding *findings)
{
    for (const struct finding *finding = findings; finding; finding = finding->next)
        job->doomed |= finding->status != 0;
    job_advance(job);
    return findings ? report_add(&job->report, node ? node->host->name : NULL, findings) : NULL;
}

void job_note_plan_warnings(struct job *job)
{
    job_note(job, NULL, job->plan.warnings);
    job->plan.warnings = NULL;
}

struct incident *job_interrupt(struct job *job, int signal_number, struct finding *reason)
{
    if (job->stop_signal) {
        finding_destroy(reason);
        return NULL;
    }
    job->stop_signal = signal_number;
    console_lose_patience();
    return job_note(job, NULL, reason);
}

int job_create(struct job *job, struct error *error)
{
    if (sodium_init() < 0)
        return error_set(error, "libsodium cannot start");
    if (plan_create(&job->plan, &job->options, &job->environment, error) < 0)
        return -1;
    job->forwarding = forwarding_decide(&job->options, job->plan.batch, &job->environment);
    job_note(job, NULL, job->options.warnings);
    job_note(job, NULL, job->forwarding.warnings);
    job_note_plan_warnings(job);

    job->nodes = memory_new(job->plan.host_count, sizeof *job->nodes);
    for (; job->node_count < job->plan.host_count; job->node_count++)
        if (node_init(job, job->node_count, error) < 0)
            return -1;
    if (job->options.mode == MODE_DRY_RUN)
        return 0;
    roster_remember_limits();
    spawn_raise_limit(RLIMIT_NOFILE);
    if (trace_open(job, error) < 0 || (job->options.ship && ship_prepare(job, error) < 0))
        return -1;
    return reception_open(job, error);
}

static void start_nodes(struct job *job)
{
    for (uint32_t i = 0; i < job->node_count && !job->doomed; i++)
        if (job->nodes[i].host->needed)
            node_set_state(&job->nodes[i], NODE_QUEUED);
    job->advance = loop_timer(on_advance, job);
    job_advance(job);
}

void job_run(struct job *job)
{
    job->phase_deadline = loop_timer(on_advance, job);
    console_open(job);
    signals_watch(job);
    if (job->options.time_limit > 0) {
        job->time_limit = loop_timer(on_time_limit, job);
        loop_start_after(job->time_limit, job->options.time_limit);
    }
    enter(job, JOB_STARTING);
    if (job->orders.transports & 1U << TRANSPORT_RDMA)
        verbs_listen(job, start_nodes);
    else
        start_nodes(job);
    loop_run();

    signals_restore();
    verbs_close();
    trace_close();
    if (job->options.mode == MODE_CHECK)
        check_conclude(job);
}
