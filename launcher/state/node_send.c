/* Sending to nodes. Each node has its own link to the launcher, so a broadcast is a loop.
 * Large ones may take launcher/relay/ instead. */
#include "launcher/state/node_send.h"

#include "common/clock.h"

void node_send(const struct node *node, enum message_type type, struct buffer body)
{
    link_send(node->link, type, body);
}

void node_send_shared(const struct node *node, enum message_type type, struct link_shared *body)
{
    link_send_shared(node->link, type, 0, body);
}

void node_ask(const struct node *node, enum message_type type, struct buffer body,
              link_answered *answered, void *context)
{
    link_ask(node->link, type, body, answered, context);
}

void node_broadcast(const struct job *job, enum message_type type, struct buffer body)
{
    struct link_shared *shared = link_share(body);
    for (uint32_t i = 0; i < job->node_count; i++)
        link_send_shared(job->nodes[i].link, type, 0, shared);
    link_unshare(shared);
}

void node_broadcast_answer(const struct job *job, const struct requester *requesters, size_t count,
                           struct buffer body)
{
    struct link_shared *shared = link_share(body);
    for (const struct requester *one = requesters; one < requesters + count; one++)
        link_send_shared(job->nodes[one->node].link, MESSAGE_ANSWER, one->question, shared);
    link_unshare(shared);
}

void node_flush_all(const struct job *job, double seconds)
{
    /* A link that is full must not delay those that are not. */
    for (uint32_t i = 0; i < job->node_count; i++)
        link_flush(job->nodes[i].link, 0);
    const double deadline = clock_now() + seconds;
    for (uint32_t i = 0; i < job->node_count; i++)
        link_flush(job->nodes[i].link, deadline - clock_now());
}
