/* What the launcher does with each message from a daemon. */
#include "launcher/inbox.h"

#include "launcher/hang/hang.h"
#include "launcher/network/network_watch.h"
#include "launcher/relay/relay.h"
#include "launcher/state/exit_policy.h"
#include "launcher/tools/usage.h"

#include <signal.h>

static void handle_ready(struct node *node, struct message *message)
{
    node_set_ready(node, message_ready_unpack(&message->body));
}

static void handle_output(struct node *node, struct message *message)
{
    const struct message_output output = message_output_unpack(&message->body);
    hang_note_activity(node->job->parts.hang);
    if (rank_table_find(node, output.id, &message->body))
        console_write(node->job->parts.console, &output);
}

static void handle_input_credit(struct node *node, struct message *message)
{
    const uint32_t length = message_number_unpack(&message->body, INPUT_WINDOW + 1);
    message->body.failed |= input_add_credit(node->job->parts.input, node->id, length) < 0;
}

static void handle_joined(struct node *node, struct message *message)
{
    const struct message_joined joined = message_joined_unpack(&message->body);
    const struct rank *rank = rank_table_find(node, joined.id, &message->body);
    if (rank) {
        rank_table_add_protocol(rank->table, joined.protocol);
        exit_policy_expect_all(rank->table);
        hang_note_joined(node->job->parts.hang, &joined);
    }
}

static void handle_wireup(struct node *node, struct message *message)
{
    const struct requester requester = {node->id, message->question};
    struct wireup request = message_wireup_unpack(&message->body);
    if (!message->body.failed)
        message->body.failed = exchange_request(node->job->parts.exchange, requester, &request) < 0;
    wireup_clear(&request);
}

static void handle_aborted(struct node *node, struct message *message)
{
    const struct message_aborted aborted = message_aborted_unpack(&message->body);
    struct rank *rank = rank_table_find(node, aborted.id, &message->body);
    if (rank)
        exit_policy_aborted(rank, &aborted);
}

static void handle_exited(struct node *node, struct message *message)
{
    const struct message_exited exited = message_exited_unpack(&message->body);
    struct rank *rank = rank_table_find(node, exited.id, &message->body);
    if (!rank)
        return;
    console_rank_ended(node->job->parts.console, exited.id, exited.wait_status);
    usage_note_end(node->job->parts.usage, &rank->table->world, &exited);
    exit_policy_exited(rank, &exited);
}

static void handle_diagnosis(struct node *node, struct message *message)
{
    struct message_diagnosis found = message_diagnosis_unpack(&message->body);
    struct rank *rank = rank_table_find(node, found.id, &message->body);
    if (rank)
        exit_policy_diagnosed(rank, &found);
    diagnosis_clear(&found.diagnosis);
    stack_clear(&found.stack);
}

static void handle_findings(struct node *node, struct message *message)
{
    struct finding *findings = message_findings_unpack(&message->body);
    const int number = findings ? findings->status - STATUS_SIGNAL_BASE : 0;
    /* While nodes may be skipped, the SIGINT may be our own, for a step that is being replaced. */
    if ((number == SIGHUP || number == SIGINT) && findings->kind == FINDING_INTERRUPTED &&
        !job_may_skip_nodes(node->job))
        job_interrupt(node->job, number, findings);
    else if (finding_first_failure(findings))
        node_blame(node, findings, ACCOUNT_CERTAIN);
    else
        job_note(node->job, node->host->name, findings);
}

static void handle_rank_warning(struct node *node, struct message *message)
{
    const struct message_warning warning = message_warning_unpack(&message->body);
    if (rank_table_find(node, warning.id, &message->body)) {
        job_note_about_rank(node->job, node->host->name, warning.id, warning.findings);
        job_say_warnings_soon(node->job);
    } else {
        finding_destroy(warning.findings);
    }
}

static void handle_traceback(struct node *node, struct message *message)
{
    const struct message_traceback traceback = message_traceback_unpack(&message->body);
    if (rank_table_find(node, traceback.id, &message->body))
        hang_note_traceback(node->job->parts.hang, &traceback);
}

static void handle_trace(struct node *node, struct message *message)
{
    trace_event(node->job->parts.trace, node->id, "%s", message_text_unpack(&message->body));
}

static void handle_span(struct node *node, struct message *message)
{
    const struct message_span span = message_span_unpack(&message->body);
    const struct rank *rank =
        span.id.rank == START_NO_RANK ? NULL : rank_table_find(node, span.id, &message->body);
    if (!message->body.failed)
        trace_span(node->job->parts.trace, node->id, rank ? &rank->table->world : NULL, &span);
}

static void handle_suspicion(struct node *node, struct message *message)
{
    (void)message;
    network_watch_suspect(node->job);
}

static void handle_relay_progress(struct node *node, struct message *message)
{
    relay_note_progress(node->job->parts.relay, node, message);
}

static void handle_done(struct node *node, struct message *message)
{
    if (node->job->phase == JOB_FINISHING)
        node_finish(node);
    else
        message->fault = "came out of turn";
}

void inbox_receive(void *context, struct message *message)
{
    static void (*const handlers[MESSAGE_TYPE_COUNT])(struct node *, struct message *) = {
        [MESSAGE_READY] = handle_ready,
        [MESSAGE_OUTPUT] = handle_output,
        [MESSAGE_INPUT_CREDIT] = handle_input_credit,
        [MESSAGE_JOINED] = handle_joined,
        [MESSAGE_WIREUP] = handle_wireup,
        [MESSAGE_ABORTED] = handle_aborted,
        [MESSAGE_EXITED] = handle_exited,
        [MESSAGE_DIAGNOSIS] = handle_diagnosis,
        [MESSAGE_FINDINGS] = handle_findings,
        [MESSAGE_RANK_WARNING] = handle_rank_warning,
        [MESSAGE_TRACEBACK] = handle_traceback,
        [MESSAGE_TRACE] = handle_trace,
        [MESSAGE_SPAN] = handle_span,
        [MESSAGE_SUSPICION] = handle_suspicion,
        [MESSAGE_RELAY_PROGRESS] = handle_relay_progress,
        [MESSAGE_DONE] = handle_done,
    };
    struct node *node = context;
    const bool in_turn = (message->type == MESSAGE_READY) == (node->state == NODE_LINKED);
    if (!handlers[message->type])
        message->fault = "is not handled by the launcher";
    else if (!in_turn)
        message->fault = "came out of turn";
    else
        handlers[message->type](node, message);
}
