/* The launcher's record of a world's ranks. */
#pragma once

#include "launcher/state/node.h"

struct rank {
    /* Written by rank_table.c */
    struct rank_table *table;
    uint32_t number;
    bool ended;
    bool aborted;

    /* Written by exit_policy.c */
    bool left_early; /* exited with 0 and never joined */
    struct report_entry *failure;
};

struct rank_table {
    /* Written by rank_table.c */
    struct job *job;
    struct world world;
    struct list *bindings; /* for each node, those of its ranks */
    struct rank *ranks;
    uint32_t running;
    bool is_retiring;
    uint32_t nodes_retiring; /* that have yet to answer */
    unsigned protocols;      /* in which its ranks wait for each other */

    /* Written by exit_policy.c */
    uint32_t left_early;
    uint32_t singletons;
    bool someone_waits; /* for all the others to join */
    struct watch *early_exit_wait;
};

/* Adds a world to the job, and takes over the placement. Its name is `stem`@N. */
struct rank_table *rank_table_create(struct job *job, struct placement *placement,
                                     const char *stem);
/* From now on its ranks count as running. */
void rank_table_mark_started(struct rank_table *table);
/* The first world that the node has not been told of, which now counts as told; or NULL. */
const struct rank_table *rank_table_next_untold(struct node *node);

/* Both return NULL for a world that has been retired. */
struct rank_table *rank_table_numbered(const struct job *job, uint32_t id);
struct rank_table *rank_table_named(const struct job *job, const char *world_name);
struct node *rank_table_node_of(const struct rank *rank);
const struct app *rank_table_app_of(const struct rank *rank);
/* The rank that a node's message names. NULL, and a failed body, unless it is that node's. */
struct rank *rank_table_find(const struct node *node, struct rank_id id, struct unpack *body);

void rank_table_add_protocol(struct rank_table *table, enum pmi_protocol protocol);
void rank_table_mark_aborted(struct rank *rank);
void rank_table_mark_ended(struct rank *rank);
/* The node will tell us no more of its ranks. */
void rank_table_forget_node(struct node *node);

void rank_table_begin_retiring(struct rank_table *table, uint32_t nodes_asked);
void rank_table_count_retired_node(struct rank_table *table);
/* Takes it out of the job. */
void rank_table_destroy(struct rank_table *table);
