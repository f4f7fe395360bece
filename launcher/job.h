/* A job from start to end. Its state lives as long as the process.
 *
 *   starting -> preparing -> running ---------------------------> finishing -> leaving -> over
 *                    |           `-> settling -> stopping -------'   ^
 *                    `-----------------------------------------------'
 *
 * Other files record what happens and then call job_advance, which alone changes the phase. */
#ifndef LAUNCHER_JOB_H
#define LAUNCHER_JOB_H

#include "launcher/forwarding.h"
#include "launcher/node.h"
#include "launcher/report/report.h"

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

struct job {
    struct options options;
    struct list environment; /* the launcher's own */
    struct plan plan;
    struct forwarding forwarding;
    struct report report;

    enum job_phase phase;
    bool doomed;     /* something has happened that ends the job */
    int stop_signal; /* not 0 once the job is interrupted: the ranks get it, with no settling */
    struct watch *advance;
    struct watch *phase_deadline;
    struct watch *time_limit;

    struct key_pair keys;
    struct door *door;
    struct orders orders; /* what every node is told */
    struct node *nodes;   /* one for each of the plan's hosts */
    uint32_t node_count;
    uint32_t nodes_in[NODE_STATE_COUNT];
    uint32_t first_queued; /* no node before it is queued */
    uint32_t nodes_preparing;
    uint32_t keepers_alive;

    struct roster **rosters; /* one for each world, by its id */
    uint32_t roster_count;
    uint32_t ranks_running;
    uint32_t ranks_aborting; /* of those running */
    uint32_t ranks_stopped;
    struct list late_environment; /* for ranks, decided once the nodes are known */
};

/* Everything that can be decided before anything starts. */
int job_create(struct job *job, struct error *error);
/* Returns when nothing of the job is left. */
void job_run(struct job *job);
bool job_is_starting_nodes(const struct job *job);
/* Sends every linked node a message that holds one number. */
void job_tell_nodes(struct job *job, enum message_type type, uint32_t number);

/* Adds findings to the report. One with a status dooms the job. `node` may be NULL. */
struct incident *job_note(struct job *job, const struct node *node, struct finding *findings);
void job_note_plan_warnings(struct job *job);
/* Ends the job now, by sending the ranks a signal. Only the first reason is noted and returned. */
struct incident *job_interrupt(struct job *job, int signal_number, struct finding *reason);
/* Looks, once the running callback has returned, whether the job can move on. */
void job_advance(struct job *job);

#endif
