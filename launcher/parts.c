/* The console, the input and wire-up know nothing of the job. They call the handlers here, which
 * send to its nodes and add to its report. */
#include "launcher/parts.h"

#include <signal.h>

#include "common/memory.h"
#include "launcher/hang/hang.h"
#include "launcher/relay/relay.h"
#include "launcher/state/node_send.h"
#include "launcher/tools/terminal.h"
#include "launcher/tools/usage.h"

struct parts {
    struct job *job;
    struct world_spawn *world_spawn;
};

static struct job *job_of(void *parts)
{
    return ((const struct parts *)parts)->job;
}

static void on_finding(void *parts, struct finding *finding)
{
    job_note(job_of(parts), NULL, finding);
}

static void on_output_written(void *parts, uint32_t node, struct message_credit credit)
{
    node_send(&job_of(parts)->nodes[node], MESSAGE_OUTPUT_CREDIT, message_credit_pack(&credit));
    hang_note_activity(job_of(parts)->parts.hang);
}

static void on_output_failed(void *parts, struct finding *failure)
{
    struct job *job = job_of(parts);
    const bool is_closed = failure->kind == FINDING_OUTPUT_CLOSED;
    const bool is_lost = failure->kind == FINDING_OUTPUT_LOST;
    if (!is_closed && !is_lost) {
        /* Where one file cannot be created, thousands may fail in the same way. */
        if (job->doomed)
            finding_destroy(failure);
        else
            job_note(job, NULL, failure);
    } else if (is_lost && (job->stop_signal || failure->status == 0)) {
        job_note(job, NULL, finding_as_warning(failure));
    } else {
        struct report_entry *entry = job_interrupt(job, SIGTERM, failure);
        /* As for any program in a pipeline, a closed pipe is an ending that needs no words. */
        if (entry)
            entry->told = is_closed;
    }
}

static void on_console_idle(void *parts)
{
    job_advance(job_of(parts));
}

static void on_input(void *parts, uint32_t node, struct buffer bytes)
{
    terminal_watch_keys(job_of(parts), &bytes);
    node_send(&job_of(parts)->nodes[node], MESSAGE_INPUT, bytes);
}

static void on_wireup_answer(void *parts, const struct requester *requesters, size_t count,
                             struct buffer body)
{
    const struct job *job = job_of(parts);
    if (!relay_is_worthwhile(job, body.length, count)) {
        node_broadcast_answer(job, requesters, count, body);
        return;
    }
    struct relay_target *targets = memory_new(count, sizeof *targets);
    for (size_t i = 0; i < count; i++)
        targets[i] =
            (struct relay_target){.node = requesters[i].node, .answers = requesters[i].question};
    relay_send(job->parts.relay, MESSAGE_ANSWER, body, targets, count);
}

static void on_fetch(void *parts, uint32_t node, struct buffer body, link_answered *answered,
                     void *asker)
{
    node_ask(&job_of(parts)->nodes[node], MESSAGE_FETCH, body, answered, asker);
}

static void on_spawn(void *context, struct requester requester, const struct wireup *request)
{
    const struct parts *parts = context;
    world_spawn_request(parts->world_spawn, requester, request);
}

static void on_fence_done(void *parts, const struct wireup *answer, uint32_t last_node,
                          double seconds)
{
    const struct job *job = job_of(parts);
    trace_event(job->parts.trace, TRACE_LAUNCHER,
                "%s is complete, with %zu bytes; %s came last, %.1f ms after the first",
                answer->words.items[0], answer->data.length, job->nodes[last_node].host->name,
                seconds * 1000);
}

static struct parts handler_context;

void parts_create_console(struct job *job)
{
    static const struct console_handlers for_console = {on_output_written, on_output_failed,
                                                        on_console_idle};
    handler_context.job = job;
    job_set_parts(job,
                  (struct job_parts){.console = console_create(&job->options, job->node_count,
                                                               &for_console, &handler_context)});
}

void parts_create(struct job *job, struct world_spawn *world_spawn, struct watch *advance)
{
    static const struct input_handlers for_input = {on_input, on_finding};
    static const struct exchange_handlers for_exchange = {on_wireup_answer, on_fetch, on_spawn,
                                                          on_fence_done, on_finding};
    handler_context.world_spawn = world_spawn;

    struct job_parts parts = {.console = job->parts.console,
                              .input = input_create(&for_input, &handler_context),
                              .exchange =
                                  exchange_create(job->node_count, &for_exchange, &handler_context),
                              .hang = hang_create(job),
                              .relay = relay_create(job),
                              .usage = job->options.reports_usage ? usage_create() : NULL,
                              .advance = advance};
    struct list names = {0};
    for (uint32_t i = 0; i < job->node_count; i++)
        list_add(&names, job->nodes[i].host->name);
    parts.trace = trace_create(&job->options, names, parts.console);
    job_set_parts(job, parts);
}
