/* Asks every node what its ranks are doing. The answers are grouped as a report's findings are. */
#include "launcher/status.h"

#include "common/memory.h"
#include "launcher/report/report_text.h"
#include "launcher/roster.h"
#include "launcher/wireup/exchange.h"

#define ANSWER_DEADLINE 2.0

static struct {
    struct report answers;
    bool *awaited; /* for each node */
    uint32_t awaited_count;
    struct watch *deadline;
} status;

static struct incident *add(const struct node *node, const char *what, const char *which)
{
    return report_add(&status.answers, node->host->name,
                      finding_as_warning(finding_create("status", "", "", "%s%s", what, which)));
}

static void tell(void *context)
{
    const struct job *job = context;
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        const char *fence = exchange_fence_awaiting(node);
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
    report_text_say_warnings(&status.answers);
    report_clear(&status.answers);
}

static void on_answer(void *context, struct unpack *answer)
{
    struct node *node = context;
    if (!status.awaited[node->id])
        return;
    status.awaited[node->id] = false;
    for (const struct member *member = NULL;
         answer->left > 0 && (member = roster_read_member(node, answer));) {
        struct incident *incident = add(node, unpack_text(answer), "");
        incident->rank = member->rank;
        incident->world = member->roster->world.id;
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
            link_ask(node->link, MESSAGE_STATUS, NULL, on_answer, node);
    }
    loop_start_after(status.deadline, status.awaited_count ? ANSWER_DEADLINE : 0);
}
