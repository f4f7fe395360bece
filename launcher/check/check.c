/* --check. All nodes are questioned at once. Their links are then measured one at a time, so that
 * each has the launch host to itself. */
#include "launcher/check/check.h"

#include "common/memory.h"
#include "launcher/check/check_table.h"
#include "launcher/check/drift.h"

static struct {
    struct examination *each;
    uint32_t questioned; /* the nodes before this one have answered everything */
    uint32_t measured;
} check;

static void begin(struct job *job)
{
    check.each = memory_new(job->node_count, sizeof *check.each);
    for (uint32_t i = 0; i < job->node_count; i++) {
        check.each[i].node = &job->nodes[i];
        if (job->nodes[i].state == NODE_READY)
            examination_start(&check.each[i]);
    }
}

bool check_advance(struct job *job)
{
    if (!check.each)
        begin(job);
    for (; check.questioned < job->node_count; check.questioned++)
        if (job->nodes[check.questioned].state == NODE_READY &&
            check.each[check.questioned].questions_open > 0)
            return false;
    for (; check.measured < job->node_count; check.measured++) {
        struct node *node = &job->nodes[check.measured];
        struct gauge *gauge = &check.each[check.measured].gauge;
        if (node->state != NODE_READY || gauge->state == GAUGE_DONE)
            continue;
        if (gauge->state == GAUGE_IDLE)
            gauge_start(gauge, node);
        return false;
    }
    return true;
}

void check_conclude(struct job *job)
{
    if (!check.each || job->stop_signal)
        return;
    drift_conclude(job, check.each);
    check_table_print(job, check.each);
}

void check_describe_node(const struct node *node, json_t *object)
{
    if (check.each)
        examination_describe(&check.each[node->id], object);
}
