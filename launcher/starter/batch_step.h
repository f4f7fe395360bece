/* What the starters for batch systems share: one helper process on the launch host, such as srun,
 * that starts many keepers at once and tells of them. A step lives as long as the job. */
#pragma once

#include "launcher/starter/keeper.h"

#include <sys/queue.h>

struct batch_step;

struct batch_step_handlers {
    enum batch_system system; /* the kind of job that it works in */
    /* Calls batch_step_spawn, with this environment or one made of it. */
    void (*run)(struct batch_step *step, struct list *environment);
    /* Adds the next piece of the helper's input. Adding nothing ends it. */
    void (*feed)(struct batch_step *step, struct buffer *input);
    /* Removes from `output` as much as it can use. */
    void (*hear)(struct batch_step *step, struct buffer *output);
    /* The helper has ended, and all its output has been heard. Takes over `how`. */
    void (*ended)(struct batch_step *step, struct finding *how);
    /* Its output is its stderr. Otherwise it is its stdout, and stderr goes to `errors`. */
    bool speaks_on_stderr;
    /* Ends the helper. Unless this is SIGKILL, it may outlive the launcher, to clean up. */
    int stop_signal;
};

struct batch_step {
    const struct batch_step_handlers *handlers;
    struct job *job;
    struct node **nodes;
    size_t count;
    size_t awaited;       /* how many of them are not yet released */
    struct buffer errors; /* the end of the helper's own messages */

    SLIST_ENTRY(batch_step) others;
    enum stage stage;
    bool has_loader_variables;
    char *program;
    struct child *helper; /* NULL unless it is running */
    struct buffer output;
};

/* A starter may put the step first in a struct of its own. */
void batch_step_start(struct batch_step *step, const struct batch_step_handlers *handlers,
                      struct node *const *nodes, size_t count);
void batch_step_spawn(struct batch_step *step, const struct list *argv,
                      const struct list *environment);
/* Begins to ask `feed` for the helper's input. */
void batch_step_feed(struct batch_step *step);
/* The user's library path can break the site's programs, but may also be the only way to their
 * libraries. Runs the helper again with it, and returns true, if that is still to be tried. */
bool batch_step_try_loader_variables(struct batch_step *step);

bool batch_step_awaits(const struct batch_step *step, const struct node *node);
/* Calls node_keeper_gone, unless that has been done. Both take over `reason`. */
void batch_step_release(struct batch_step *step, struct node *node, struct finding *reason);
void batch_step_release_all(struct batch_step *step, struct finding *reason);
/* Instead of that: has another starter try the nodes. */
void batch_step_hand_over(struct batch_step *step, const struct starter *other);
/* Serves as a starter's `abandon`. The helper is ended once no node needs it. */
void batch_step_abandon(struct node *node);

struct finding *batch_step_explain_wrong_job(const struct node *node, enum batch_system needed);
struct finding *batch_step_explain_missing_keeper(const struct node *node);
struct finding *batch_step_explain_other_version(const struct node *node);
