/* A starter is a way to get minirun-keeper running on a node, with its orders. To add one, write
 * a file that fills in this struct, and name it in starter_choose.
 *
 * A starter passes on what the keeper says with node_hear, and calls node_keeper_gone exactly once
 * for each node. */
#ifndef LAUNCHER_STARTER_STARTER_H
#define LAUNCHER_STARTER_STARTER_H

#include "launcher/job.h"

struct starter {
    const char *name;
    /* The keeper's stdin and stdout lead to the launcher, and so can carry the link. */
    bool offers_stdio;
    /* Each start is a login, so --ssh-window limits how many are under way. */
    bool logs_in;
    /* It has one of these two. The second borrows the array only for the call. */
    void (*start)(struct node *node);
    void (*start_together)(struct node *const *nodes, size_t count);
    /* Stops waiting for the keeper, and ends whatever runs for it on the launch host. */
    void (*abandon)(struct node *node);
    /* For --dry-run and --trace: the command or call that starts it. Allocated. */
    char *(*describe)(const struct node *node);
};

extern const struct starter starter_local;
extern const struct starter starter_ssh;
extern const struct starter starter_ship;
extern const struct starter starter_slurm;
extern const struct starter starter_tm;

const struct starter *starter_choose(const struct job *job, const struct host *host);
/* Starts as many of the queued nodes as their starters allow. */
void starter_start_queued(struct job *job);
/* Puts a node that has not greeted us back in the queue, instead of node_keeper_gone. */
void starter_hand_over(struct node *node, const struct starter *other);
/* Where the keeper is on other nodes. Allocated. */
char *starter_keeper_path(const struct job *job);
/* The launcher's environment without its loader variables, which might break ssh or srun. */
struct list starter_environment(const struct job *job);

#endif
