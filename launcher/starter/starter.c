/* Chooses a starter for each node, and gives nodes their turn. */
#include "launcher/starter/starter.h"

#include "common/clock.h"
#include "common/environment.h"
#include "common/memory.h"
#include "common/spawn.h"
#include "common/task.h"
#include "common/text.h"
#include "protocol/timeouts.h"

#include <stdlib.h>
#include <sys/param.h>

#define SHORTEST_SEARCH_TIMEOUT 3.0 /* a busy machine is not a hung one */

/* The steps of job scripts and of salloc's shell have numbers from here on. */
#define FIRST_SPECIAL_STEP 0xfffffff0

static bool has_variable(const struct job *job, const char *name)
{
    return environment_get(&job->environment, name) != NULL;
}

/* Slurm's signals and networks are for steps, so the launch host's ranks belong in one too. A job
 * that needs no other node stays in the step or the container that it is in. */
static bool launch_host_joins_step(const struct job *job)
{
    if (!has_variable(job, "SLURM_JOB_ID") || job->options.transport == LINK_SSH)
        return false;
    for (uint32_t i = 0; i < job->plan.host_count; i++)
        if (job->plan.hosts[i].needed && !job->plan.hosts[i].is_local)
            return true;
    if (has_variable(job, "MINIRUN_RANK")) /* a rank is not told of its step */
        return false;
    uint32_t step = 0;
    return !text_to_number(environment_get(&job->environment, "SLURM_STEP_ID"),
                           FIRST_SPECIAL_STEP - 1, &step) &&
           !has_variable(job, "APPTAINER_CONTAINER") && !has_variable(job, "SINGULARITY_CONTAINER");
}

/* Under Slurm and PBS this is not heeded: there, sites set it for Hydra's own sake. */
static bool hydra_is_told_ssh(const struct job *job)
{
    static const char *const names[] = {"HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP",
                                        "I_MPI_HYDRA_BOOTSTRAP"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(environment_get(&job->environment, names[i]), "ssh"))
            return true;
    return false;
}

static const struct starter *choose_by_batch_system(const struct job *job, const struct host *host)
{
    const enum batch_system batch = job->plan.batch;
    if (host->is_local)
        return batch == BATCH_SLURM && launch_host_joins_step(job) ? &starter_slurm
                                                                   : &starter_local;
    if (batch == BATCH_PBS)
        return &starter_tm;
    if (batch == BATCH_SLURM)
        return &starter_slurm;
    if (job->options.names_agent || job->options.transport == LINK_SSH || host->login ||
        hydra_is_told_ssh(job))
        return &starter_ssh;
    if (batch == BATCH_GRID_ENGINE && has_variable(job, "JOB_ID"))
        return &starter_grid_engine;
    return batch == BATCH_LSF && has_variable(job, "LSB_JOBID") ? &starter_lsf : &starter_ssh;
}

const struct starter *starter_choose(const struct job *job, const struct host *host)
{
    switch (job->options.launcher) {
    case LAUNCHER_LOCAL:
        return &starter_local;
    case LAUNCHER_TM:
        return &starter_tm;
    case LAUNCHER_SLURM:
        return &starter_slurm;
    case LAUNCHER_SGE:
        return host->is_local ? &starter_local : &starter_grid_engine;
    case LAUNCHER_LSF:
        return host->is_local ? &starter_local : &starter_lsf;
    case LAUNCHER_SSH:
        return host->is_local ? &starter_local : &starter_ssh;
    case LAUNCHER_AUTO:
        break;
    }
    return choose_by_batch_system(job, host);
}

struct search {
    const char *name;
    struct list environment;
    bool is_done;
};

static void search_path(void *context)
{
    const struct search *search = context;
    free(spawn_find_program(search->name, &search->environment, "."));
}

static void on_searched(void *context)
{
    struct search *search = context;
    search->is_done = true;
    list_clear(&search->environment);
}

static void on_search_overdue(void *is_overdue)
{
    *(bool *)is_overdue = true;
}

static const char *program_on_path(const struct job *job)
{
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        if (node->host->needed && node->starter->stage == STAGE_SSH)
            return job->options.ssh_command.items[0];
        if (node->host->needed && node->starter->logs_in)
            return node->starter == &starter_lsf ? "blaunch" : "qrsh";
        if (node->host->needed && node->starter == &starter_slurm)
            return "srun";
    }
    return NULL;
}

int starter_try_path(const struct job *job, struct error *error)
{
    static struct search search; /* a thread that hangs keeps it */
    if (!(search.name = program_on_path(job)))
        return 0;
    list_extend(&search.environment, job->environment.items);
    task_run(search_path, on_searched, &search);
    bool is_overdue = false;
    struct watch *deadline = loop_timer(on_search_overdue, &is_overdue);
    const double timeout = MAX(job->options.start_timeout, SHORTEST_SEARCH_TIMEOUT);
    loop_start_after(deadline, timeout);
    while (!search.is_done && !is_overdue && !job->stop_signal)
        loop_turn();
    loop_destroy(&deadline);
    if (search.is_done || job->stop_signal)
        return 0;
    return error_set(error,
                     "a file system hangs: no answer in %g s while looking for %s on the launch "
                     "host's PATH",
                     timeout, search.name);
}

static void take_from_queue(struct node *node)
{
    node_begin_start(node);
    if (node->job->parts.trace) {
        char *how = node->starter->describe(node);
        trace_event(node->job->parts.trace, node->id, "%s", how);
        free(how);
    }
}

static void start_all_of_kind(struct job *job, const struct starter *starter)
{
    struct node **nodes = memory_new(job->nodes_in[NODE_QUEUED], sizeof(struct node *));
    size_t count = 0;
    for (uint32_t i = job->first_queued; i < job->node_count; i++) {
        struct node *node = &job->nodes[i];
        if (node->state == NODE_QUEUED && node->starter == starter) {
            take_from_queue(node);
            nodes[count++] = node;
        }
    }
    starter->start_together(nodes, count);
    free(nodes);
}

/* Returns whether there was room for the first queued node. */
static bool start_next(struct job *job)
{
    struct node *node = node_first_queued(job);
    if (node->starter->logs_in && job->nodes_in[NODE_STARTING] >= job->options.ssh_window)
        return false;
    if (node->starter->start_together) {
        start_all_of_kind(job, node->starter);
    } else {
        take_from_queue(node);
        node->starter->start(node);
    }
    return true;
}

bool starter_start_queued(struct job *job)
{
    const double until = clock_now() + LONGEST_TURN;
    while (job->nodes_in[NODE_QUEUED] > 0 && !job->stop_signal && start_next(job))
        if (clock_now() > until)
            return true;
    return false;
}
