/* Starts a keeper with the agent that a batch system offers in place of ssh: Grid Engine's
 * `qrsh -inherit`, or LSF's blaunch. Like ssh, each takes a host and a command for a shell, and
 * carries the command's streams. A node that the agent cannot start is handed over to ssh. */
#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/starter/batch_step.h"
#include "launcher/starter/ssh.h"
#include "launcher/starter/starter.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* blaunch copies its environment to the task. LSF gives these the task's own values. */
#define TASK_VARIABLES "LSB_* LSF_* LS_* TMPDIR " LOGIN_VARIABLES " " BATCH_NODE_VARIABLES

struct agent {
    enum batch_system system;
    const char *program;
    const char *options;
    bool copies_environment;
};

static const struct agent qrsh = {BATCH_GRID_ENGINE, "qrsh", "-inherit", false};
static const struct agent blaunch = {BATCH_LSF, "blaunch", "", true};

struct attempt {
    struct node *node;
    bool has_loader_variables;
};

static void run(struct attempt *attempt);

static const struct agent *agent_of(const struct node *node)
{
    return node->starter == &starter_lsf ? &blaunch : &qrsh;
}

/* With --launcher sge or lsf, -launcher-exec names the agent. */
static const char *program_name(const struct node *node)
{
    const struct options *options = &node->job->options;
    return options->names_agent ? options->ssh_command.items[0] : agent_of(node)->program;
}

/* A job's PATH need not lead to it. Allocated, or NULL. */
static char *find_program(const struct node *node)
{
    const struct list *environment = &node->job->environment;
    char *path = spawn_find_program(program_name(node), environment, ".");
    const char *lsf_folder = environment_get(environment, "LSF_BINDIR");
    const char *root = environment_get(environment, "SGE_ROOT");
    const char *architecture = environment_get(environment, "ARC");
    if (!path && agent_of(node) == &blaunch && lsf_folder)
        path = text_format("%s/%s", lsf_folder, program_name(node));
    if (!path && agent_of(node) == &qrsh && root && architecture)
        path = text_format("%s/bin/%s/%s", root, architecture, program_name(node));
    return path;
}

static struct list make_command(const struct node *node)
{
    struct list argv = {0};
    list_add(&argv, program_name(node));
    list_split(&argv, agent_of(node)->options, " ");
    list_add(&argv, node->host->allocated_name ? node->host->allocated_name : node->host->name);
    char *keeper = keeper_path(node->job);
    struct buffer command = {0};
    buffer_format(&command, "exec ");
    ssh_quote(&command, keeper);
    list_adopt(&argv, buffer_take(&command));
    free(keeper);
    return argv;
}

/* So that the forwarding rule decides what ranks get, and not the agent. Allocated. */
static char *list_unwanted(const struct node *node)
{
    const struct job *job = node->job;
    struct buffer names = {0};
    buffer_format(&names, "%s", job->bootstrap.unwanted);
    for (size_t i = 0; agent_of(node)->copies_environment && i < job->environment.count; i++) {
        const char *entry = job->environment.items[i];
        if (!environment_matches(entry, TASK_VARIABLES))
            buffer_format(&names, " %.*s", (int)environment_name_length(entry), entry);
    }
    return buffer_take(&names);
}

static void do_without_agent(struct node *node, const char *why)
{
    struct finding *finding = finding_create(node->starter->stage, FINDING_AGENT_UNUSABLE,
                                             program_name(node), "cannot start nodes through %s",
                                             allocation_system_name(agent_of(node)->system));
    finding_detail(finding, DETAIL_BECAUSE, "%s", why);
    finding_quote(finding, buffer_text(&node->keeper_report.other_text));
    if (node->job->options.launcher != LAUNCHER_AUTO) {
        node_keeper_gone(node, finding);
        return;
    }
    finding_detail(finding, DETAIL_INSTEAD, "minirun uses ssh");
    job_note(node->job, node->host->name, finding_as_warning(finding));
    node_hand_over(node, &starter_ssh);
}

/* NULL if the agent itself is at fault. Every shell names the command that it cannot run. */
static struct finding *explain_end(const struct node *node, const char *how)
{
    const char *said = buffer_text(&node->keeper_report.other_text);
    struct finding *finding = NULL;
    if (node->link || (node->keeper_report.version && !strstr(said, "no bootstrap on stdin")))
        finding = finding_create(node->starter->stage, FINDING_STARTER_FAILED, program_name(node),
                                 "%s", how);
    else if (!node->keeper_report.version && strstr(said, "minirun-keeper"))
        finding = batch_step_explain_missing_keeper(node);
    if (finding)
        finding_quote(finding, said);
    return finding;
}

static void conclude(struct node *node, const char *how)
{
    const bool is_starting = node->state <= NODE_KEEPER_UP;
    struct finding *reason = explain_end(node, how);
    if (!reason && is_starting) {
        do_without_agent(node, how);
    } else if (is_starting && node->job->options.ship && keeper_is_lacking(node, reason)) {
        finding_destroy(reason);
        node_hand_over(node, &starter_ship);
    } else {
        node_keeper_gone(node, reason);
    }
}

/* The user's library path can break the agent, but may also be the only way to its libraries. */
static bool needs_loader_variables(const struct attempt *attempt)
{
    const struct node *node = attempt->node;
    return node->state == NODE_STARTING && !attempt->has_loader_variables &&
           strstr(buffer_text(&node->keeper_report.other_text), "error while loading shared");
}

static void on_ended(void *context, int wait_status)
{
    struct attempt *attempt = context;
    struct node *node = attempt->node;
    if (needs_loader_variables(attempt)) {
        attempt->has_loader_variables = true;
        node_forget_heard(node);
        run(attempt);
        return;
    }
    char *end = spawn_describe_end(wait_status);
    char *how = text_format("%s %s", program_name(node), end);
    conclude(node, how);
    free(how);
    free(end);
    free(attempt);
}

static int spawn_agent(struct attempt *attempt, const char *path, struct error *error)
{
    struct node *node = attempt->node;
    struct list argv = make_command(node);
    struct list environment = keeper_starter_environment(node->job);
    if (attempt->has_loader_variables)
        environment_overlay(&environment, &node->job->environment);
    struct keeper_child_start start = {.spawn = {.path = path,
                                                 .argv = argv.items,
                                                 .environment = environment.items,
                                                 .descriptor_count = 3,
                                                 .outlives_parent = true},
                                       .bootstrap = keeper_bootstrap(node),
                                       .ended = on_ended,
                                       .context = attempt};
    start.bootstrap.unwanted = list_unwanted(node);
    const int result = keeper_child_start(node, &start, error);
    free(start.bootstrap.unwanted);
    list_clear(&environment);
    list_clear(&argv);
    return result;
}

static void run(struct attempt *attempt)
{
    struct node *node = attempt->node;
    char *path = find_program(node);
    struct error error;
    if (!path)
        error_set(&error, "there is no %s on the launch host's PATH", program_name(node));
    if (!path || spawn_agent(attempt, path, &error) < 0) {
        do_without_agent(node, error.text);
        free(attempt);
    }
    free(path);
}

static void start(struct node *node)
{
    if (node->job->plan.batch != agent_of(node)->system) {
        node_keeper_gone(node, batch_step_explain_wrong_job(node, agent_of(node)->system));
        return;
    }
    struct attempt *attempt = memory_new(1, sizeof *attempt);
    attempt->node = node;
    run(attempt);
}

/* If qrsh is killed, Grid Engine kills the whole batch job. So an agent is left to end with its
 * keeper, which finds its stdin closed, unless it has hung without starting one. */
static void abandon(struct node *node)
{
    if (node->state == NODE_FAILED && !node->keeper_report.version)
        keeper_child_signal(node, SIGKILL);
    else
        keeper_child_end_input(node);
}

static char *describe(const struct node *node)
{
    struct list argv = make_command(node);
    char *text = list_join(&argv, " ");
    list_clear(&argv);
    return text;
}

const struct starter starter_grid_engine = {.stage = STAGE_SGE,
                                            .offers_stdio = true,
                                            .logs_in = true,
                                            .start = start,
                                            .abandon = abandon,
                                            .describe = describe};

const struct starter starter_lsf = {.stage = STAGE_LSF,
                                    .offers_stdio = true,
                                    .logs_in = true,
                                    .start = start,
                                    .abandon = abandon,
                                    .describe = describe};
