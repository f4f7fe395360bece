/* What the starters for batch systems share: one helper process on the launch host, such as srun,
 * that starts a whole group of keepers and tells of them. A group lives as long as the job. */
#ifndef LAUNCHER_STARTER_STARTER_GROUP_H
#define LAUNCHER_STARTER_STARTER_GROUP_H

#include "launcher/starter/starter.h"

#include <sys/queue.h>

struct group;

struct group_handlers {
    enum batch_system system; /* the kind of job that it works in */
    /* Calls group_spawn, with this environment or one made of it. */
    void (*run)(struct group *group, struct list *environment);
    /* Adds the next piece of the helper's input. Adding nothing ends it. */
    void (*feed)(struct group *group, struct buffer *input);
    /* Removes from `output` as much as it can use. */
    void (*hear)(struct group *group, struct buffer *output);
    /* The helper has ended, and all its output has been heard. Takes over `how`. */
    void (*ended)(struct group *group, struct finding *how);
    /* Its output is its stderr. Otherwise it is its stdout, and stderr goes to `complaints`. */
    bool speaks_on_stderr;
    /* Ends the helper. Unless this is SIGKILL, it may outlive the launcher, to clean up. */
    int stop_signal;
};

struct group {
    const struct group_handlers *handlers;
    struct job *job;
    struct node **nodes;
    size_t count;
    size_t awaited;           /* how many of them are not yet released */
    struct buffer complaints; /* the helper's own last words */

    SLIST_ENTRY(group) others;
    const char *stage;
    bool has_loader_variables;
    char *program;
    pid_t pid; /* 0 unless the helper is running */
    int input_fd;
    int output_fd;
    int errors_fd;
    struct buffer input;
    struct buffer output;
    struct watch *readable;
    struct watch *writable;
};

/* A starter may put the group first in a struct of its own. */
void group_start(struct group *group, const struct group_handlers *handlers,
                 struct node *const *nodes, size_t count);
void group_spawn(struct group *group, const struct list *argv, const struct list *environment);
/* Begins to ask `feed` for the helper's input. */
void group_feed(struct group *group);
/* The user's library path can break the site's programs, but may also be the only way to their
 * libraries. Runs the helper again with it, and returns true, if that is still to be tried. */
bool group_try_loader_variables(struct group *group);

bool group_awaits(const struct group *group, const struct node *node);
/* Calls node_keeper_gone, unless that has been done. Both take over `reason`. */
void group_release(struct group *group, struct node *node, struct finding *reason);
void group_release_all(struct group *group, struct finding *reason);
/* Serves as a starter's `abandon`. The helper is ended once no node needs it. */
void group_abandon(struct node *node);

struct finding *group_explain_missing_keeper(const struct node *node);
struct finding *group_explain_other_version(const struct node *node);

#endif
