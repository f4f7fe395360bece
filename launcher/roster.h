/* The launcher's record of a world's ranks, and their start. */
#ifndef LAUNCHER_ROSTER_H
#define LAUNCHER_ROSTER_H

#include "launcher/job.h"

struct member {
    struct roster *roster;
    uint32_t rank;
    bool ended;
    bool aborted;
    bool left_early;                /* exited with 0 and never joined */
    struct incident *failure;       /* in the report */
    struct tap *taps[STREAM_COUNT]; /* the console's */
};

struct roster {
    struct job *job;
    struct world world;
    struct link_shared *description;
    struct list *bindings; /* for each node, those of its ranks */
    struct member *members;
    uint32_t running;
    uint32_t left_early;
    uint32_t singletons;
    bool someone_waits; /* for all the others to join */
    struct watch *early_leavers;
};

/* Notes the limits that ranks are to get, before the launcher raises its own. */
void roster_remember_limits(void);
/* Takes over the placement, and has every ready node start its ranks. NULL on failure. */
struct roster *roster_start(struct job *job, struct placement *placement, struct error *error);
struct roster *roster_named(const struct job *job, const char *world_name);
struct node *roster_node_of(const struct member *member);
const struct app *roster_app_of(const struct member *member);
/* Reads the world and rank that a message begins with. NULL, and a failed message, unless that
 * rank is the node's. */
struct member *roster_read_member(const struct node *node, struct unpack *body);

void roster_mark_ended(struct member *member);
/* The node will tell us no more of its ranks. */
void roster_forget_node(struct node *node);

#endif
