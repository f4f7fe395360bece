/* What the launcher does with each message from a daemon. */
#include "launcher/inbox.h"

#include "common/text.h"
#include "launcher/console/console.h"
#include "launcher/console/input.h"
#include "launcher/judge.h"
#include "launcher/trace.h"
#include "launcher/wireup/dynamic.h"
#include "launcher/wireup/exchange.h"
#include "launcher/wireup/names.h"

static void note_fallbacks(struct node *node)
{
    for (const struct finding *reason = node->fallbacks; reason; reason = reason->next) {
        struct finding *notice = finding_copy(reason);
        finding_destroy(notice->next);
        notice->next = NULL;
        text_replace(&notice->message,
                     text_format("linked by %s, not %s: %s", node_transport_name(node),
                                 reason->stage, reason->message));
        trace(node, "%s", notice->message);
        job_note(node->job, node, finding_as_warning(notice));
    }
}

static void handle_ready(struct node *node, struct message *message)
{
    node->host->shape = shape_unpack(&message->body);
    finding_append(&node->fallbacks, finding_unpack(&message->body));
    note_fallbacks(node);
    node->broken_verbs = finding_unpack(&message->body);
    job_note(node->job, node, finding_unpack(&message->body));
    node_set_state(node, NODE_READY);
}

static void handle_wireup(struct node *node, struct message *message)
{
    static void (*const servers[WIREUP_KIND_COUNT])(struct asker, struct wireup *) = {
        [WIREUP_FENCE] = exchange_fence,      [WIREUP_FETCH] = exchange_fetch,
        [WIREUP_PUBLISH] = names_publish,     [WIREUP_LOOKUP] = names_look_up,
        [WIREUP_UNPUBLISH] = names_unpublish, [WIREUP_SPAWN] = dynamic_spawn,
    };
    struct wireup request = wireup_unpack(&message->body);
    message->body.failed |= !servers[request.kind];
    if (!message->body.failed)
        servers[request.kind]((struct asker){node, message->question}, &request);
    wireup_clear(&request);
}

static void handle_findings(struct node *node, struct message *message)
{
    struct finding *findings = finding_unpack(&message->body);
    const bool is_failure = findings && findings->status != 0;
    if (is_failure && (node->failure || node->job->stop_signal)) {
        finding_destroy(findings);
        return;
    }
    struct incident *incident = job_note(node->job, node, findings);
    if (is_failure) {
        node->failure = incident;
        node->failure_is_explained = true;
    }
}

static void handle_trace(struct node *node, struct message *message)
{
    trace(node, "%s", unpack_text(&message->body));
}

static void handle_done(struct node *node, struct message *message)
{
    message->body.failed |= node->job->phase != JOB_FINISHING;
    if (!message->body.failed)
        node_finish(node);
}

void inbox_receive(void *context, struct message *message)
{
    static void (*const handlers[MESSAGE_TYPE_COUNT])(struct node *, struct message *) = {
        [MESSAGE_READY] = handle_ready,
        [MESSAGE_OUTPUT] = console_receive,
        [MESSAGE_INPUT_CREDIT] = input_receive_credit,
        [MESSAGE_JOINED] = judge_joined,
        [MESSAGE_WIREUP] = handle_wireup,
        [MESSAGE_ABORTED] = judge_aborted,
        [MESSAGE_EXITED] = judge_exited,
        [MESSAGE_DIAGNOSIS] = judge_diagnosis,
        [MESSAGE_FINDINGS] = handle_findings,
        [MESSAGE_TRACE] = handle_trace,
        [MESSAGE_DONE] = handle_done,
    };
    struct node *node = context;
    const bool in_turn = (message->type == MESSAGE_READY) == (node->state == NODE_LINKED);
    if (handlers[message->type] && in_turn)
        handlers[message->type](node, message);
    else
        message->body.failed = true;
}
