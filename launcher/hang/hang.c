/* Decides when stacks are taken and what becomes of them, and keeps --output-timeout. */
#include "launcher/hang/hang.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/hang/protocol_check.h"
#include "launcher/hang/python_check.h"
#include "launcher/report/report_text.h"

#include <signal.h>
#include <stdlib.h>

struct hang {
    struct job *job;
    struct stack_rounds *rounds;
    struct python_check *python_check;
    struct protocol_check *protocol_check;
    bool is_showing;
    bool is_taking_last;
    struct list told_problems; /* "node message", so that each is told once */
    struct watch *silence;
};

static bool may_take_stacks(const struct job *job)
{
    return job->options.stacks != STACKS_NEVER && job->phase == JOB_RUNNING && !job->stop_signal;
}

static void note_problems(struct hang *hang, const struct stack_set *stacks)
{
    struct list told = {0};
    for (const struct rank_stack *rank = stacks->each; rank < stacks->each + stacks->count;
         rank++) {
        if (!rank->stack.problem)
            continue;
        char *key = text_format("%s %s", rank->node, rank->stack.problem->message);
        if (!list_contains(&hang->told_problems, key))
            job_note_about_rank(hang->job, rank->node, rank->id,
                                finding_as_warning(finding_copy_one(rank->stack.problem)));
        list_adopt(&told, key);
    }
    list_clear(&hang->told_problems);
    hang->told_problems = list_sorted(told.items);
    list_clear(&told);
}

static void on_shown(void *context, struct stack_set *stacks)
{
    struct hang *hang = context;
    hang->is_showing = false;
    note_problems(hang, stacks);
    job_say_warnings(hang->job);
    char *text = report_text_stacks(stacks);
    console_say(hang->job->parts.console, text);
    free(text);
    job_keep_stacks(hang->job, stacks, true);
}

void hang_show_stacks(struct hang *hang)
{
    if (!may_take_stacks(hang->job) || hang->is_showing)
        return;
    hang->is_showing = true;
    stack_rounds_ask(hang->rounds, STACKS_OF_ALL, on_shown, hang);
}

static void on_last_taken(void *context, struct stack_set *stacks)
{
    struct hang *hang = context;
    hang->is_taking_last = false;
    note_problems(hang, stacks);
    job_keep_stacks(hang->job, stacks, false);
    job_advance(hang->job);
}

void hang_take_last_stacks(struct hang *hang)
{
    if (!hang || !may_take_stacks(hang->job))
        return;
    trace_event(hang->job->parts.trace, TRACE_LAUNCHER, "taking stacks");
    hang->is_taking_last = true;
    stack_rounds_ask(hang->rounds, STACKS_OF_ALL, on_last_taken, hang);
}

bool hang_is_taking_last_stacks(const struct hang *hang)
{
    return hang->is_taking_last;
}

static void end_silent_job(struct hang *hang)
{
    const struct options *options = &hang->job->options;
    struct finding *reason =
        finding_create(STAGE_RUN, FINDING_OUTPUT_TIMEOUT, "", "no rank has printed for %g s",
                       options->output_timeout);
    reason->status = STATUS_TIME_LIMIT;
    struct start start = {0};
    console_describe(hang->job->parts.console, &start);
    if (!(start.flags & START_TERMINAL))
        finding_detail(reason, DETAIL_NOTE,
                       "without --line-buffer, a rank may keep what it prints in its buffer");
    hang_take_last_stacks(hang);
    job_interrupt(hang->job, SIGTERM, reason);
}

/* Ranks that wait for a slow reader of their output are not silent. */
static void on_silence(void *context)
{
    struct hang *hang = context;
    if (hang->job->phase != JOB_RUNNING)
        return;
    if (!console_awaits_reader(hang->job->parts.console))
        end_silent_job(hang);
    else
        hang_note_activity(hang);
}

void hang_note_activity(struct hang *hang)
{
    if (hang->job->options.output_timeout > 0)
        loop_start_after(hang->silence, hang->job->options.output_timeout);
}

void hang_note_traceback(struct hang *hang, const struct message_traceback *traceback)
{
    if (may_take_stacks(hang->job))
        python_check_begin(hang->python_check, traceback);
}

void hang_note_joined(struct hang *hang, const struct message_joined *joined)
{
    protocol_check_joined(hang->protocol_check, joined);
}

struct hang *hang_create(struct job *job)
{
    struct hang *hang = memory_new(1, sizeof *hang);
    struct stack_rounds *rounds = stack_rounds_create(job);
    *hang = (struct hang){.job = job,
                          .rounds = rounds,
                          .python_check = python_check_create(job, rounds),
                          .protocol_check = protocol_check_create(job, rounds),
                          .silence = loop_timer(on_silence, hang)};
    return hang;
}
