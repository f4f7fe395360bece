/* --check. All nodes are questioned at once. They then probe each other. Last, their links are
 * measured one at a time, so that each has the launch host to itself. */
#include "launcher/check/check.h"

#include "common/memory.h"
#include "launcher/check/bandwidth.h"
#include "launcher/check/check_table.h"
#include "launcher/check/drift.h"
#include "launcher/check/good_hosts.h"
#include "launcher/check/peer_check.h"

#include <stdlib.h>

struct check {
    struct job *job;
    struct node_check *nodes; /* NULL until it begins */
    uint32_t questioned;      /* the nodes before this one have answered everything */
    uint32_t measured;
    struct drift drift;
    struct probe_round *round; /* NULL until the nodes are questioned */
    bool has_repeated_round;
};

struct check *check_create(struct job *job)
{
    struct check *check = memory_new(1, sizeof *check);
    check->job = job;
    return check;
}

static void on_libraries(void *drift, const struct node *node, const struct diagnosis *diagnosis)
{
    drift_add(drift, node, diagnosis);
}

static void begin(struct check *check)
{
    const struct job *job = check->job;
    check->nodes = memory_new(job->node_count, sizeof *check->nodes);
    for (uint32_t i = 0; i < job->node_count; i++) {
        check->nodes[i] = (struct node_check){
            .node = &job->nodes[i], .listed_libraries = on_libraries, .context = &check->drift};
        if (job->nodes[i].state == NODE_READY)
            node_check_start(&check->nodes[i]);
    }
}

/* A short outage looks like a firewall, so only the second round may blame a node. */
static void on_probed(void *context)
{
    struct check *check = context;
    if (!check->has_repeated_round && peer_check_is_in_doubt(check->round)) {
        check->has_repeated_round = true;
        probe_round_start(check->round, PROBE_ROUND_CHECK);
        return;
    }
    peer_check_conclude(check->round, check->nodes);
    job_advance(check->job);
}

bool check_advance(struct check *check)
{
    const struct job *job = check->job;
    if (!check->nodes)
        begin(check);
    for (; check->questioned < job->node_count; check->questioned++)
        if (job->nodes[check->questioned].state == NODE_READY &&
            check->nodes[check->questioned].questions_open > 0)
            return false;

    if (!check->round) {
        check->round = probe_round_create(check->job, on_probed, check);
        probe_round_start(check->round, PROBE_ROUND_CHECK);
    }
    if (probe_round_is_busy(check->round))
        return false;

    for (; check->measured < job->node_count; check->measured++) {
        struct node *node = &job->nodes[check->measured];
        struct link_probe *probe = &check->nodes[check->measured].probe;
        if (node->state != NODE_READY || probe->state == LINK_PROBE_DONE)
            continue;
        if (probe->state == LINK_PROBE_IDLE)
            link_probe_start(probe, node);
        return false;
    }
    return bandwidth_confirm(check->nodes, job->node_count);
}

void check_conclude(struct check *check)
{
    if (!check->nodes || check->job->stop_signal)
        return;
    for (uint32_t i = 0; i < check->job->node_count; i++)
        check->nodes[i].has_warnings |= check->nodes[i].node->warned_of_silence;
    drift_conclude(&check->drift, check->job, check->nodes);
    bandwidth_warn(check->nodes, check->job->node_count);
    char *pairs = peer_check_summarise(check->round);
    check_table_print(check->job, check->nodes, pairs,
                      good_hosts_takes_stdout(&check->job->options) ? STREAM_STDERR
                                                                    : STREAM_STDOUT);
    free(pairs);
    if (check->job->options.good_hosts_file)
        good_hosts_write(check->job, check->nodes);
}

void check_describe_node(const struct check *check, uint32_t node, json_t *object)
{
    if (check && check->nodes)
        node_check_describe(&check->nodes[node], object);
}

json_t *check_describe_drift(const struct check *check)
{
    return check ? drift_describe(&check->drift) : json_array();
}
