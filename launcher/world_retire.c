/* A node answers MESSAGE_RETIRE once it has nothing more to say of the world, such as late output.
 * When all have answered, and that output is written, nothing refers to the world any more. */
#include "launcher/world_retire.h"

#include "launcher/state/node_send.h"
#include "launcher/state/rank_table.h"

/* The report describes failed ranks from their table. A rank that left early may yet become one. */
static bool has_ended_well(const struct rank_table *table)
{
    if (table->running > 0 || (table->left_early > 0 && table->someone_waits))
        return false;
    for (uint32_t i = 0; i < table->world.size; i++)
        if (table->ranks[i].failure)
            return false;
    return true;
}

static void on_retired(void *table, struct unpack *body)
{
    (void)body;
    rank_table_count_retired_node(table);
}

static void ask_nodes(struct rank_table *table)
{
    const struct job *job = table->job;
    uint32_t asked = 0;
    exchange_remove_world(job->parts.exchange, &table->world);
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        if (node->state != NODE_READY || node->worlds_told <= table->world.id)
            continue;
        node_ask(node, MESSAGE_RETIRE, message_number_pack(table->world.id), on_retired, table);
        asked++;
    }
    rank_table_begin_retiring(table, asked);
}

void world_retire_advance(struct job *job)
{
    for (uint32_t i = job->world_count; i-- > 1 && job->phase == JOB_RUNNING && !job->doomed;) {
        struct rank_table *table = job->rank_tables[i];
        if (!table->is_retiring && has_ended_well(table))
            ask_nodes(table);
        if (table->is_retiring && table->nodes_retiring == 0 &&
            console_remove_world(job->parts.console, &table->world)) {
            trace_event(job->parts.trace, TRACE_LAUNCHER, "world %u is retired", table->world.id);
            rank_table_destroy(table);
        }
    }
}
