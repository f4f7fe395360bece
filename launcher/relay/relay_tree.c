/* Members are numbered in the order of their nodes. The first `fanout` hear from the launcher, and
 * member i has the `fanout` from (i + 1) * fanout on as its children.
 *
 * Parents are told to listen, and then children to call them. Whoever has no parent when the time
 * is up hears from the launcher too. */
#include "launcher/relay/relay_tree.h"

#include <stdlib.h>

#include "common/memory.h"
#include "launcher/state/node_send.h"
#include "network/peer_ticket.h"
#include "protocol/relay.h"
#include "protocol/timeouts.h"

struct member {
    struct tree *tree;
    const struct node *node;
    struct relay_station station;
};

/* It lives as long as the process, because an answer may come late. */
struct tree {
    struct job *job;
    enum relay_role *roles;
    struct member *members;
    size_t count;
    enum { TREE_LISTENING, TREE_JOINING, TREE_BUILT } step;
    size_t unanswered;
    struct watch *step_over;
    loop_callback *built;
    void *context;
};

static void count_answer(struct tree *tree)
{
    if (--tree->unanswered == 0)
        loop_start_after(tree->step_over, 0);
}

static void on_listening(void *context, struct unpack *answer)
{
    struct member *member = context;
    if (member->tree->step != TREE_LISTENING)
        return;
    member->station = relay_station_unpack(answer);
    count_answer(member->tree);
}

static void on_joined(void *context, struct unpack *answer)
{
    const struct member *member = context;
    if (member->tree->step != TREE_JOINING)
        return;
    if (message_number_unpack(answer, 2))
        member->tree->roles[member->node->id] = RELAY_CHILD;
    count_answer(member->tree);
}

static void ask_to_join(struct tree *tree, struct member *child, const struct relay_station *parent,
                        uint32_t ticket)
{
    if (!parent->ports.tcp || !*parent->address)
        return;
    struct peer_call call = {TRANSPORT_TCP,
                             {(char *[]){parent->address, NULL}, 1},
                             parent->ports.tcp,
                             ticket,
                             peer_ticket(&parent->ports, ticket)};
    const struct peer_probe request = {(uint32_t)(RELAY_CONNECT_TIMEOUT * 1000),
                                       (uint32_t)(RELAY_STEP_TIMEOUT * 1000), &call, 1};
    node_ask(child->node, MESSAGE_RELAY_JOIN, peer_probe_pack(&request), on_joined, child);
    tree->unanswered++;
}

static void conclude(struct tree *tree)
{
    size_t children = 0;
    for (size_t i = 0; i < tree->count; i++) {
        children += tree->roles[tree->members[i].node->id] == RELAY_CHILD;
        free(tree->members[i].station.address);
    }
    trace_event(tree->job->parts.trace, TRACE_LAUNCHER,
                "%zu of %zu nodes get large broadcasts from other nodes", children, tree->count);
    loop_destroy(&tree->step_over);
    tree->built(tree->context);
}

static void await_answers(struct tree *tree)
{
    loop_start_after(tree->step_over, tree->unanswered ? RELAY_STEP_TIMEOUT : 0);
}

static void on_step_over(void *context)
{
    struct tree *tree = context;
    const uint32_t fanout = tree->job->options.fanout;
    tree->unanswered = 0;
    if (++tree->step == TREE_BUILT) {
        conclude(tree);
        return;
    }
    for (size_t i = fanout; i < tree->count; i++)
        ask_to_join(tree, &tree->members[i], &tree->members[i / fanout - 1].station,
                    FIRST_RELAY_TICKET + (uint32_t)(i % fanout));
    await_answers(tree);
}

void relay_tree_build(struct job *job, enum relay_role *roles, loop_callback *built, void *context)
{
    static struct tree tree;
    tree = (struct tree){.job = job,
                         .roles = roles,
                         .members = memory_new(job->node_count, sizeof(struct member)),
                         .step_over = loop_timer(on_step_over, &tree),
                         .built = built,
                         .context = context};
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        roles[node->id] = node->state == NODE_READY ? RELAY_DIRECT : RELAY_OUTSIDER;
        /* What the launch host's own daemon passed on would take the same wire as ours. */
        if (node->state == NODE_READY && !node->host->is_local)
            tree.members[tree.count++] = (struct member){.tree = &tree, .node = node};
    }
    const struct peer_listen request = {job->options.first_port, job->options.last_port, false};
    for (size_t i = 0; (i + 1) * job->options.fanout < tree.count; i++, tree.unanswered++)
        node_ask(tree.members[i].node, MESSAGE_RELAY_LISTEN, peer_listen_pack(&request),
                 on_listening, &tree.members[i]);
    await_answers(&tree);
}
