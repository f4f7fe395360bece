/* Asks every node what its ranks are doing. The answers are grouped as a report's findings are. */
#include "launcher/status.h"

#include "common/memory.h"
#include "launcher/report/report_text.h"
#include "launcher/state/node_send.h"
#include "launcher/state/rank_table.h"

#include <stdlib.h>

#define ANSWER_TIMEOUT 2.0

static struct {
    struct report answers;
    bool *awaited; /* for each node */
    uint32_t awaited_count;
    struct watch *deadline;
} status;

static struct report_entry *add(const struct node *node, const char *what, const char *which)
{
    return report_add(
        &status.answers, node->host->name,
        finding_as_warning(finding_create(STAGE_RUN, FINDING_STATUS, "", "%s%s", what, which)));
}

static void tell(void *context)
{
    const struct job *job = context;
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        const char *fence = exchange_fence_awaiting(job->parts.exchange, node->id);
        if (status.awaited[node->id])
            add(node, "its daemon does not answer", "");
        else if (node->state != NODE_UNUSED && node->ranks_running == 0)
            add(node, "no rank runs there; the node is ", node_state_name(node));
        if (fence)
            add(node, "other nodes wait for it in a ", fence);
        status.awaited[node->id] = false;
    }
    status.awaited_count = 0;
    loop_stop(status.deadline);
    char *text = report_text_warnings(&status.answers);
    console_say(job->parts.console, text);
    free(text);
    report_clear(&status.answers);
}

static void on_answer(void *context, struct unpack *answer)
{
    struct node *node = context;
    if (!status.awaited[node->id])
        return;
    status.awaited[node->id] = false;
    while (answer->left > 0) {
        const struct message_status rank = message_status_unpack(answer);
        if (!rank_table_find(node, rank.id, answer))
            break;
        struct report_entry *entry = add(node, rank.doing, "");
        entry->rank = rank.id.rank;
        entry->world = rank.id.world;
    }
    if (--status.awaited_count == 0)
        tell(node->job);
}

void status_show(struct job *job)
{
    if (!status.deadline) {
        status.deadline = loop_timer(tell, job);
        status.awaited = memory_new(job->node_count, sizeof *status.awaited);
    }
    if (loop_is_started(status.deadline))
        return;
    for (struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        status.awaited[node->id] = node->state == NODE_READY;
        status.awaited_count += node->state == NODE_READY;
        if (node->state == NODE_READY)
            node_ask(node, MESSAGE_STATUS, NO_BODY, on_answer, node);
    }
    loop_start_after(status.deadline, status.awaited_count ? ANSWER_TIMEOUT : 0);
}
