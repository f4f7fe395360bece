/* The launcher's record of a world's ranks, and the counts of those that still run. */
#include "launcher/state/rank_table.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"

struct rank_table *rank_table_create(struct job *job, struct placement *placement, const char *stem)
{
    struct rank_table *table = memory_new(1, sizeof *table);
    *table = (struct rank_table){.job = job, .world = placement->world};
    struct world *world = &table->world;
    world->id = job->worlds_created++;
    world->first_global_rank = job->ranks_created;
    job->ranks_created += world->size;
    text_replace(&world->name, text_format("%s@%u", stem, world->id + 1));

    table->ranks = memory_new(world->size, sizeof *table->ranks);
    table->bindings = memory_new(job->node_count, sizeof *table->bindings);
    for (uint32_t i = 0; i < world->size; i++) {
        table->ranks[i] = (struct rank){.table = table, .number = i};
        if (placement->bindings.count)
            list_add(&table->bindings[world->node_of[i]], placement->bindings.items[i]);
    }
    list_clear(&placement->bindings);

    job->rank_tables = memory_grow(job->rank_tables, job->world_count, sizeof(struct rank_table *));
    job->rank_tables[job->world_count++] = table;
    return table;
}

void rank_table_mark_started(struct rank_table *table)
{
    table->running = table->world.size;
    table->job->ranks_running += table->running;
    for (uint32_t i = 0; i < table->world.size; i++)
        rank_table_node_of(&table->ranks[i])->ranks_running++;
}

const struct rank_table *rank_table_next_untold(struct node *node)
{
    const struct job *job = node->job;
    for (uint32_t i = 0; i < job->world_count; i++) {
        const struct rank_table *table = job->rank_tables[i];
        if (table->world.id >= node->worlds_told && !table->is_retiring) {
            node->worlds_told = table->world.id + 1;
            return table;
        }
    }
    return NULL;
}

static int by_id(const void *id, const void *table)
{
    const uint32_t sought = *(const uint32_t *)id;
    const uint32_t found = (*(struct rank_table *const *)table)->world.id;
    return (sought > found) - (sought < found);
}

static struct rank_table **find_place(const struct job *job, uint32_t id)
{
    return job->world_count ? bsearch(&id, job->rank_tables, job->world_count,
                                      sizeof(struct rank_table *), by_id)
                            : NULL;
}

struct rank_table *rank_table_numbered(const struct job *job, uint32_t id)
{
    struct rank_table *const *place = find_place(job, id);
    return place ? *place : NULL;
}

struct rank_table *rank_table_named(const struct job *job, const char *world_name)
{
    for (uint32_t i = 0; i < job->world_count; i++)
        if (text_equal(job->rank_tables[i]->world.name, world_name))
            return job->rank_tables[i];
    return NULL;
}

struct node *rank_table_node_of(const struct rank *rank)
{
    return &rank->table->job->nodes[rank->table->world.node_of[rank->number]];
}

const struct app *rank_table_app_of(const struct rank *rank)
{
    const struct world *world = &rank->table->world;
    return &world->apps[world_app_of(world, rank->number)];
}

struct rank *rank_table_find(const struct node *node, struct rank_id id, struct unpack *body)
{
    const struct rank_table *table =
        id.world < node->worlds_told ? rank_table_numbered(node->job, id.world) : NULL;
    if (!body->failed && table && id.rank < table->world.size &&
        table->world.node_of[id.rank] == node->id)
        return &table->ranks[id.rank];
    body->failed = true;
    return NULL;
}

void rank_table_add_protocol(struct rank_table *table, enum pmi_protocol protocol)
{
    table->protocols |= protocol;
}

void rank_table_mark_aborted(struct rank *rank)
{
    rank->aborted = true;
    rank->table->job->ranks_aborting++;
}

void rank_table_mark_ended(struct rank *rank)
{
    if (rank->ended)
        return;
    struct job *job = rank->table->job;
    rank->ended = true;
    rank->table->running--;
    rank_table_node_of(rank)->ranks_running--;
    plan_free_slot(&job->plan, rank_table_node_of(rank)->id, rank->table->world.id > 0);
    job->ranks_running--;
    job->ranks_aborting -= rank->aborted;
    job_advance(job);
}

void rank_table_forget_node(struct node *node)
{
    for (uint32_t i = 0; i < node->job->world_count && node->ranks_running > 0; i++) {
        struct rank_table *table = node->job->rank_tables[i];
        for (uint32_t k = 0; k < table->world.size; k++)
            if (table->world.node_of[k] == node->id)
                rank_table_mark_ended(&table->ranks[k]);
    }
}

void rank_table_begin_retiring(struct rank_table *table, uint32_t nodes_asked)
{
    table->is_retiring = true;
    table->nodes_retiring = nodes_asked;
}

void rank_table_count_retired_node(struct rank_table *table)
{
    table->nodes_retiring--;
    job_advance(table->job);
}

void rank_table_destroy(struct rank_table *table)
{
    struct job *job = table->job;
    const size_t at = (size_t)(find_place(job, table->world.id) - job->rank_tables);
    memory_remove(job->rank_tables, job->world_count--, at, sizeof(struct rank_table *));
    for (uint32_t i = 0; i < job->node_count; i++)
        list_clear(&table->bindings[i]);
    loop_destroy(&table->early_exit_wait);
    world_clear(&table->world);
    free(table->bindings);
    free(table->ranks);
    free(table);
}
