/* Chooses a starter for each node, and gives nodes their turn. */
#include "launcher/starter/starter.h"

#include "common/clock.h"
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/trace.h"

#include <stdlib.h>

/* On a busy host each start takes long, and the nodes that have started wait for our answers. */
#define LONGEST_TURN 0.05

const struct starter *starter_choose(const struct job *job, const struct host *host)
{
    switch (job->options.launcher) {
    case LAUNCHER_LOCAL:
        return &starter_local;
    case LAUNCHER_TM:
        return &starter_tm;
    case LAUNCHER_SLURM:
        return &starter_slurm;
    case LAUNCHER_SSH:
        return host->is_local ? &starter_local : &starter_ssh;
    case LAUNCHER_AUTO:
        break;
    }
    if (host->is_local)
        return &starter_local;
    if (job->plan.batch == BATCH_PBS)
        return &starter_tm;
    return job->plan.batch == BATCH_SLURM ? &starter_slurm : &starter_ssh;
}

static void take_from_queue(struct node *node)
{
    node_set_state(node, NODE_STARTING);
    if (trace_is_on()) {
        char *how = node->starter->describe(node);
        trace(node, "%s", how);
        free(how);
    }
}

static void start_all_of_kind(struct job *job, const struct starter *starter)
{
    struct node **nodes = memory_new(job->nodes_in[NODE_QUEUED], sizeof(struct node *));
    size_t count = 0;
    for (uint32_t i = job->first_queued; i < job->node_count; i++) {
        struct node *node = &job->nodes[i];
        if (node->state == NODE_QUEUED && node->starter == starter) {
            take_from_queue(node);
            nodes[count++] = node;
        }
    }
    starter->start_together(nodes, count);
    free(nodes);
}

/* Returns whether there was room for the first queued node. */
static bool start_next(struct job *job)
{
    while (job->nodes[job->first_queued].state != NODE_QUEUED)
        job->first_queued++;
    struct node *node = &job->nodes[job->first_queued];
    if (node->starter->logs_in && job->nodes_in[NODE_STARTING] >= job->options.ssh_window)
        return false;
    if (node->starter->start_together) {
        start_all_of_kind(job, node->starter);
    } else {
        take_from_queue(node);
        node->starter->start(node);
    }
    return true;
}

static void on_rested(void *job)
{
    job_advance(job);
}

void starter_start_queued(struct job *job)
{
    static struct watch *rest;
    if (!rest)
        rest = loop_timer(on_rested, job);
    const double until = clock_now() + LONGEST_TURN;
    while (job->nodes_in[NODE_QUEUED] > 0 && !job->stop_signal && !loop_is_started(rest) &&
           start_next(job))
        if (clock_now() > until)
            loop_start_after(rest, 0);
}

void starter_hand_over(struct node *node, const struct starter *other)
{
    if (node->state > NODE_KEPT) {
        node_keeper_gone(node, NULL);
        return;
    }
    bulletin_clear(&node->bulletin);
    node->starter = other;
    node_set_state(node, NODE_QUEUED);
}

char *starter_keeper_path(const struct job *job)
{
    const char *prefix = job->options.node_install;
    return prefix ? text_join_path(prefix, "libexec/minirun/minirun-keeper")
                  : file_beside_self("minirun-keeper");
}

struct list starter_environment(const struct job *job)
{
    struct list environment = {0};
    list_extend(&environment, job->environment.items);
    environment_remove_matching(&environment, LOADER_VARIABLES);
    return environment;
}
