/* A job's state, apart from its nodes and ranks. */
#include "launcher/state/job.h"

#include <stdlib.h>
#include <unistd.h>

#include "launcher/report/report_text.h"
#include "protocol/timeouts.h"

/* Ranks that fail together share a paragraph. */
#define URGENT_DELAY 0.5

int job_read_options(struct job *job, char *const *argv, struct error *error)
{
    list_extend(&job->environment, environ);
    return options_read(&job->options, argv, &job->environment, error);
}

int job_plan(struct job *job, struct error *error)
{
    if (plan_create(&job->plan, &job->options, &job->environment, error) < 0)
        return -1;
    job->forwarding = forwarding_decide(&job->options, job->plan.batch, &job->environment);
    job_note(job, NULL, job->options.warnings);
    job_note(job, NULL, job->forwarding.warnings);
    job_note_plan_warnings(job);
    return 0;
}

void job_set_parts(struct job *job, struct job_parts parts)
{
    job->parts = parts;
}

void job_set_bootstrap(struct job *job, struct listener *listener, struct bootstrap bootstrap)
{
    job->listener = listener;
    job->bootstrap = bootstrap;
}

void job_advance(struct job *job)
{
    if (job->parts.advance)
        loop_trigger(job->parts.advance);
}

void job_set_phase(struct job *job, enum job_phase phase)
{
    job->phase = phase;
}

bool job_is_starting_nodes(const struct job *job)
{
    const uint32_t *in = job->nodes_in;
    return in[NODE_QUEUED] + in[NODE_STARTING] + in[NODE_KEEPER_UP] + in[NODE_LINKED] > 0;
}

bool job_may_skip_nodes(const struct job *job)
{
    return job->options.skips_bad_nodes && job->worlds_created == 0;
}

struct report_entry *job_note_survivable(struct job *job, const char *node,
                                         struct finding *findings)
{
    job_advance(job);
    return findings ? report_add(&job->report, node, findings) : NULL;
}

struct report_entry *job_note(struct job *job, const char *node, struct finding *findings)
{
    job->doomed |= finding_first_failure(findings) != NULL;
    return job_note_survivable(job, node, findings);
}

void job_note_about_rank(struct job *job, const char *node, struct rank_id id,
                         struct finding *findings)
{
    struct report_entry *entry = job_note(job, node, findings);
    if (entry) {
        entry->rank = id.rank;
        entry->world = id.world;
    }
}

void job_keep_stacks(struct job *job, struct stack_set *stacks, bool are_told)
{
    stack_set_clear(&job->report.stacks);
    job->report.stacks = *stacks;
    job->report.stacks_are_told = are_told;
    *stacks = (struct stack_set){0};
}

void job_note_plan_warnings(struct job *job)
{
    job_note(job, NULL, job->plan.warnings);
    job->plan.warnings = NULL;
}

struct report_entry *job_interrupt(struct job *job, int signal_number, struct finding *reason)
{
    if (job->stop_signal) {
        finding_destroy(reason);
        return NULL;
    }
    job->stop_signal = signal_number;
    console_hurry(job->parts.console);
    return job_note(job, NULL, reason);
}

void job_mark_killed(struct job *job)
{
    job->is_killed = true;
}

void job_say_warnings(struct job *job)
{
    char *text = report_text_warnings(&job->report);
    console_say(job->parts.console, text);
    free(text);
}

static void on_warning_delay_over(void *job)
{
    job_say_warnings(job);
}

void job_say_warnings_soon(struct job *job)
{
    if (!job->warning_delay)
        job->warning_delay = loop_timer(on_warning_delay_over, job);
    if (!loop_is_started(job->warning_delay))
        loop_start_after(job->warning_delay, WARNING_DELAY);
}

static void on_urgent_delay_over(void *context)
{
    struct job *job = context;
    if (job->phase != JOB_RUNNING)
        return;
    char *text = report_text_urgent(
        &job->report,
        job->options.pty_rank != START_NO_RANK
            ? "the job goes on while the terminal's rank does; Ctrl-] Ctrl-] ends it"
            : "the other ranks run on, as --keep-going asks, but they may wait for ever");
    console_say(job->parts.console, text);
    free(text);
}

void job_say_failure_soon(struct job *job, struct report_entry *entry)
{
    entry->is_urgent = true;
    if (!job->urgent_delay)
        job->urgent_delay = loop_timer(on_urgent_delay_over, job);
    if (!loop_is_started(job->urgent_delay))
        loop_start_after(job->urgent_delay, URGENT_DELAY);
}
