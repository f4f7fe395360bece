/* A job's state, which lives as long as the process. Any file may read it, but only the files in
 * this folder assign its fields, and each field has one writer. The plan, the report and the parts
 * are objects with functions of their own. Whoever changes something calls job_advance;
 * launcher/run.c then decides what happens next. */
#pragma once

#include "launcher/console/console.h"
#include "launcher/console/input.h"
#include "launcher/console/trace.h"
#include "launcher/plan/forwarding.h"
#include "launcher/report/report.h"
#include "launcher/wireup/exchange.h"
#include "transport/listener.h"

/*   starting -> preparing -> running ---------------------------> finishing -> leaving -> over
 *       |            |           `-> settling -> stopping -------'   ^
 *       `------------+-----------------------------------------------'                         */
enum job_phase {
    JOB_STARTING,  /* until every node is ready or has failed */
    JOB_PREPARING, /* --check or --ship is at work */
    JOB_RUNNING,
    JOB_SETTLING,  /* something failed; others may be about to */
    JOB_STOPPING,  /* the ranks have been told to end */
    JOB_FINISHING, /* the nodes send the last output and clean up */
    JOB_LEAVING,   /* the keepers exit */
    JOB_OVER,
};

enum node_state {
    NODE_UNUSED,
    NODE_QUEUED,    /* waiting for its turn */
    NODE_STARTING,  /* its starter is at work */
    NODE_KEEPER_UP, /* its keeper has greeted us */
    NODE_LINKED,    /* its daemon has passed the handshake */
    NODE_READY,
    NODE_DONE,
    NODE_FAILED,
    NODE_STATE_COUNT,
};

/* The objects that a running job works through. Only `hang` and `relay` know of the job. */
struct job_parts {
    struct console *console;
    struct input *input;
    struct trace *trace; /* NULL if it is off */
    struct exchange *exchange;
    struct hang *hang;
    struct relay *relay;
    struct usage *usage;   /* NULL if it is off */
    struct watch *advance; /* calls the driver */
};

struct job {
    /* Written by job.c */
    struct options options;
    struct list environment; /* the launcher's own */
    struct plan plan;
    struct forwarding forwarding;
    struct job_parts parts;
    struct listener *listener;
    struct bootstrap bootstrap; /* what every node is told */
    struct report report;
    struct watch *warning_delay;
    struct watch *urgent_delay;
    enum job_phase phase;
    bool doomed;     /* something has happened that ends the job */
    int stop_signal; /* not 0 once the job is interrupted: the ranks get it, with no settling */
    bool is_killed;  /* the user will not wait for --kill-after */

    /* Written by node.c */
    struct node *nodes; /* one for each of the plan's hosts */
    uint32_t node_count;
    uint32_t nodes_in[NODE_STATE_COUNT];
    uint32_t first_queued; /* no node before it is queued */
    uint32_t nodes_preparing;
    uint32_t keepers_alive;

    /* Written by rank_table.c */
    struct rank_table **rank_tables; /* for the worlds that are not retired, in order of id */
    uint32_t world_count;
    uint32_t worlds_created;
    uint32_t ranks_created;
    uint32_t ranks_running;
    uint32_t ranks_aborting; /* of those running */

    /* Written by exit_policy.c */
    uint32_t ranks_stopped;

    /* Written by deaths.c */
    struct report_entry **recent_deaths; /* which the job has yet to survive */
    size_t recent_death_count;
    struct watch *survival_wait;
};

/* These four fill in a zeroed job, in this order. The first two contact nobody. */
int job_read_options(struct job *job, char *const *argv, struct error *error);
int job_plan(struct job *job, struct error *error);
void job_set_parts(struct job *job, struct job_parts parts);
void job_set_bootstrap(struct job *job, struct listener *listener, struct bootstrap bootstrap);

/* Has the driver look, once the running callback has returned, whether the job can move on. */
void job_advance(struct job *job);
void job_set_phase(struct job *job, enum job_phase phase);
bool job_is_starting_nodes(const struct job *job);
/* Has --skip-bad-nodes yet to decide what a node's failure means? */
bool job_may_skip_nodes(const struct job *job);

/* Adds findings to the report, and returns their entry. A failure among them dooms the job. `node`
 * is a name, or NULL for the job as a whole. */
struct report_entry *job_note(struct job *job, const char *node, struct finding *findings);
/* The same, for a failure that the job outlives. */
struct report_entry *job_note_survivable(struct job *job, const char *node,
                                         struct finding *findings);
/* As job_note, for one rank. */
void job_note_about_rank(struct job *job, const char *node, struct rank_id id,
                         struct finding *findings);
/* Takes over the stacks, in place of any earlier ones, and leaves the set zeroed. */
void job_keep_stacks(struct job *job, struct stack_set *stacks, bool are_told);
void job_note_plan_warnings(struct job *job);
/* Ends the job now, by sending the ranks a signal. Only the first reason is noted and returned. */
struct report_entry *job_interrupt(struct job *job, int signal_number, struct finding *reason);
void job_mark_killed(struct job *job);

/* Prints the warnings that have not been printed. */
void job_say_warnings(struct job *job);
/* The same in a moment, so that other nodes with the same trouble share the paragraph. */
void job_say_warnings_soon(struct job *job);

/* Prints a failure in a moment, unless the job has come to its end by then. */
void job_say_failure_soon(struct job *job, struct report_entry *entry);
