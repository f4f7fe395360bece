/* One node's states, and the deadlines and failures that move it between them. */
#include "launcher/node.h"

#include "common/clock.h"
#include "common/text.h"
#include "launcher/console/console.h"
#include "launcher/roster.h"
#include "launcher/starter/starter.h"
#include "launcher/trace.h"

#include <sodium.h>
#include <stdlib.h>

/* How long the keeper of a failed node has to tell us why. */
#define EXPLANATION_GRACE 1.5

static const struct {
    const char *name;
    const char *awaited; /* what has not happened if the start times out in this state */
} states[NODE_STATE_COUNT] = {
    [NODE_UNUSED] = {"not needed", NULL},
    [NODE_QUEUED] = {"waiting for its turn to start", NULL},
    [NODE_STARTING] = {"starting its keeper", "no word from minirun's keeper"},
    [NODE_KEPT] = {"starting its daemon", "the keeper runs, but the daemon has not called back"},
    [NODE_LINKED] = {"reporting in", "the daemon is linked, but has not reported ready"},
    [NODE_READY] = {"ready", NULL},
    [NODE_DONE] = {"done", NULL},
    [NODE_FAILED] = {"failed", NULL},
};

const char *node_state_name(const struct node *node)
{
    return states[node->state].name;
}

static bool is_over(const struct node *node)
{
    return node->state == NODE_DONE || node->state == NODE_FAILED;
}

static void set_keeper_alive(struct node *node, bool alive)
{
    node->job->keepers_alive += (uint32_t)alive - (uint32_t)node->keeper_alive;
    node->keeper_alive = alive;
    job_advance(node->job);
}

void node_set_state(struct node *node, enum node_state state)
{
    struct job *job = node->job;
    job->nodes_in[node->state]--;
    job->nodes_in[state]++;
    node->state = state;
    trace_node_state(node);
    if (state == NODE_QUEUED) {
        set_keeper_alive(node, false);
        if (node->id < job->first_queued)
            job->first_queued = node->id;
    } else if (state == NODE_STARTING) {
        node->started_at = clock_now();
        set_keeper_alive(node, true);
        loop_start_after(node->deadline, job->options.start_timeout);
    } else if (state == NODE_READY) {
        node->ready_at = clock_now();
    }
    if (!states[state].awaited)
        loop_stop(node->deadline);
    job_advance(job);
}

void node_abandon(struct node *node)
{
    if (node->keeper_alive)
        node->starter->abandon(node);
}

void node_set_preparing(struct node *node, bool preparing)
{
    node->job->nodes_preparing += (uint32_t)preparing - (uint32_t)node->preparing;
    node->preparing = preparing;
    job_advance(node->job);
}

static void end(struct node *node, enum node_state state)
{
    link_close(node->link);
    node_set_state(node, state);
    node_set_preparing(node, false);
    roster_forget_node(node);
    console_forget_node(node);
}

void node_fail(struct node *node, struct finding *findings)
{
    /* Whatever interrupted us, such as a batch system, has probably hit the nodes as well. */
    if (is_over(node) || node->failure || node->job->stop_signal)
        finding_destroy(findings);
    else
        node->failure = job_note(node->job, node, findings);
    if (is_over(node))
        return;
    end(node, NODE_FAILED);
    loop_start_after(node->deadline, EXPLANATION_GRACE);
}

/* The keeper's word replaces our own guess, unless all it knows is that the link is gone. */
static void accept_explanation(struct node *node)
{
    struct finding *findings = node->bulletin.findings;
    node->bulletin.findings = NULL;
    if (!findings)
        return;
    if (node->failure && text_equal(findings->kind, "link-lost"))
        finding_detail(node->failure->findings, "its view", "%s", findings->message);
    else if (node->failure && !node->failure_is_explained)
        report_revise(node->failure, finding_copy(findings));
    node->failure_is_explained = true;
    node_fail(node, findings);
}

void node_hear(struct node *node, const char *bytes, size_t length)
{
    bulletin_read(&node->bulletin, bytes, length);
    if (node->state == NODE_STARTING && node->bulletin.version)
        node_set_state(node, NODE_KEPT);
    /* Before the link, a starter that sees the keeper end may yet try another way. */
    if (node->state > NODE_KEPT || !node->starter->offers_stdio)
        accept_explanation(node);
}

void node_keeper_gone(struct node *node, struct finding *reason)
{
    const char *version = node->bulletin.version;
    set_keeper_alive(node, false);
    accept_explanation(node);
    if (version && !text_equal(version, PROTOCOL_VERSION)) {
        finding_destroy(reason);
        reason =
            finding_create("daemon", "version-mismatch", version,
                           "minirun is version %s there, but " PROTOCOL_VERSION " here", version);
        finding_detail(reason, "try",
                       "install this version there, name it with --node-install, or add --ship");
    }
    if (reason)
        node_fail(node, reason);
}

static void on_deadline(void *context)
{
    struct node *node = context;
    accept_explanation(node);
    if (!is_over(node)) {
        const char *stage = node->state == NODE_STARTING ? node->starter->name : "daemon";
        struct finding *failure =
            finding_create(stage, "start-timeout", "", "timed out after %g s (--start-timeout): %s",
                           node->job->options.start_timeout, states[node->state].awaited);
        finding_detail(failure, "started by", "%s", node->starter->name);
        if (node->state == NODE_STARTING && node->starter->logs_in)
            finding_detail(
                failure, "try",
                "log in by hand; a login script must not wait for input or exec a shell");
        finding_quote(failure, buffer_text(&node->bulletin.other_text));
        node->failure_is_explained = true;
        node_fail(node, failure);
    }
    node_abandon(node);
}

int node_init(struct job *job, uint32_t id, struct error *error)
{
    struct node *node = &job->nodes[id];
    *node = (struct node){.job = job, .id = id, .host = &job->plan.hosts[id]};
    node->starter = starter_choose(job, node->host);
    node->deadline = loop_timer(on_deadline, node);
    randombytes_buf(node->token, sizeof node->token);
    randombytes_buf(node->report_token, sizeof node->report_token);
    job->nodes_in[NODE_UNUSED]++;
    if (job->options.transport == LINK_SSH && !node->starter->offers_stdio)
        return error_set(error,
                         "--transport ssh needs --launcher ssh, but %s would be started by %s",
                         node->host->name, node->starter->name);
    return 0;
}

void node_drop(struct node *node)
{
    if (node->state == NODE_UNUSED || is_over(node))
        return;
    end(node, NODE_DONE);
    node_abandon(node);
}

void node_dismiss(struct node *node)
{
    if (node->state == NODE_READY)
        link_send(node->link, MESSAGE_FINISH, NULL);
    else
        node_drop(node);
}

void node_finish(struct node *node)
{
    end(node, NODE_DONE);
}
