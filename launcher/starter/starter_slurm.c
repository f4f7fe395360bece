/* Starts keepers as one Slurm step, with one task on each node.
 *
 * srun copies its stdin to every task, so all keepers read the same bootstrap and find their own
 * part by their node's name. What they say comes back on srun's stderr, behind their task's number.
 */
#include "common/child.h"
#include "common/environment.h"
#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"
#include "launcher/starter/batch_step.h"
#include "launcher/starter/slurm_gpus.h"
#include "launcher/starter/slurm_queue.h"
#include "launcher/starter/starter.h"
#include "launcher/text/host_range.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One node's failure must not cut short what the others have to say, and SIGINT must reach the
 * keepers. They get as much environment as a login has; the forwarding rule decides the rest. */
#define SRUN                                                                                       \
    "srun --job-name=minirun --ntasks-per-node=1 --mpi=none --cpu-bind=none --label --chdir=/ "    \
    "--kill-on-bad-exit=0 --wait=0 --disable-status --export=HOME,LOGNAME,PATH,SHELL,TMPDIR,USER"

/* srun takes these for options, which would shrink, bind or redirect the keepers' step. It also
 * sets them to describe that step, which would mislead the ranks. */
#define STEP_SETTINGS                                                                              \
    "SLURM_NTASKS* SLURM_NPROCS SLURM_NNODES SLURM_TASKS_PER_NODE SLURM_CPUS_PER_* "               \
    "SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_GPUS SLURM_GPUS_PER_* SLURM_THREADS_PER_CORE "   \
    "SLURM_HINT SLURM_DIST* SLURM_HOSTFILE SLURM_ARBITRARY_NODELIST SLURM_EXACT SLURM_EXCLUSIVE "  \
    "SLURM_OVERLAP SLURM_WHOLE SLURM_CPU_BIND* SLURM_MEM_BIND* SLURM_GPU_BIND SLURM_TRES_BIND "    \
    "SLURM_STD* SLURM_LABELIO SLURM_UNBUFFEREDIO SLURM_BCAST SLURM_DEBUG SLURM_MPI_TYPE "          \
    "SLURM_EXPORT_ENV SLURM_GRES SLURM_EXTERNAL_LAUNCHER SRUN_INPUT SRUN_OUTPUT SRUN_ERROR"

enum { LONGEST_LINE = 4096, OPTIONAL_STEP_WAIT = 5 };

/* Slurm numbers the tasks as it likes, so whose they are is learned from what is said of them. */
struct task {
    struct node *node;
    struct buffer unheard; /* its words, until its node is known */
    char *ending;          /* how it ended, if badly */
};

struct slurm_step {
    struct batch_step step;
    struct task *tasks;
    struct list environment; /* srun's, until it runs */
    struct finding *refusal; /* while squeue is asked for its cause */
    bool bootstrap_sent;
    bool launch_failed; /* srun then cancels the step itself */
    bool has_bad_node;  /* that Slurm itself has named */
    bool is_replaced;   /* by another, for the nodes that srun could reach */
};

/* The launch host is in the step by our choice, not the user's. */
static bool is_joining_launch_host(const struct node *node)
{
    return node->host->is_local && node->job->options.launcher == LAUNCHER_AUTO;
}

static bool can_do_without(const struct batch_step *step)
{
    return step->count == 1 && is_joining_launch_host(step->nodes[0]) &&
           step->nodes[0]->state == NODE_STARTING;
}

static void feed(struct batch_step *step, struct buffer *input)
{
    struct slurm_step *slurm = (struct slurm_step *)step;
    if (slurm->bootstrap_sent)
        return;
    slurm->bootstrap_sent = true;
    struct bootstrap bootstrap = keeper_bootstrap(step->nodes[0]);
    bootstrap.flags |= BOOTSTRAP_NODE_FROM_SLURM;
    bootstrap.unwanted = text_format("%s " STEP_SETTINGS, bootstrap.unwanted);
    for (size_t i = 0; i < step->count; i++) {
        struct node *node = step->nodes[i];
        node_share_token(node, step->nodes[0]);
        list_format(&bootstrap.step_nodes, "%s=%u", node->host->allocated_name, node->id);
        if (is_joining_launch_host(node)) {
            bootstrap.launch_node = node->id;
            bootstrap.launch_node_environment = step->job->forwarding.local_login;
        }
    }
    *input = keeper_pack_bootstrap(&bootstrap);
    list_clear(&bootstrap.step_nodes);
    free(bootstrap.unwanted);
}

static struct finding *explain_ending(const struct task *task)
{
    const struct node *node = task->node;
    const char *said = buffer_text(&node->keeper_report.other_text);
    const char *exec_failure = text_after(said, "execve(): ");
    const char *code = text_after(task->ending, "exit code ");
    struct finding *finding = NULL;
    if (exec_failure)
        finding = batch_step_explain_missing_keeper(node);
    else if (code && strtol(code, NULL, 10) == KEEPER_REPORT_WRONG_VERSION &&
             !text_equal(node->keeper_report.version, PROTOCOL_VERSION))
        finding = batch_step_explain_other_version(node);
    else
        finding =
            finding_create(STAGE_SLURM, code ? FINDING_DAEMON_FAILED : FINDING_DAEMON_KILLED,
                           "minirun-keeper", "srun says of minirun's keeper: %s", task->ending);
    /* Without the node's name, which would keep equal failures apart. */
    finding_quote(finding, exec_failure ? exec_failure : said);
    return finding;
}

/* The news of a task's end often overtakes its last lines, so each line may change the account. */
static void catch_up(const struct batch_step *step, struct task *task)
{
    struct node *node = task->node;
    if (!node)
        return;
    node_hear(node, task->unheard.bytes, task->unheard.length);
    buffer_clear(&task->unheard);
    if (task->ending && !can_do_without(step))
        node_fail(node, explain_ending(task), ACCOUNT_STARTER);
}

static void identify(const struct batch_step *step, struct task *task, const char *name)
{
    for (size_t i = 0; i < step->count && !task->node; i++)
        if (text_equal(step->nodes[i]->host->allocated_name, name))
            task->node = step->nodes[i];
}

static void keep_line(struct buffer *lines, const char *line)
{
    buffer_add(lines, line, strlen(line));
    buffer_add_tail(lines, "\n", 1, LONGEST_LINE);
}

/* Each new step is smaller than the last, so this ends. */
static void replace_step(struct slurm_step *slurm)
{
    struct batch_step *step = &slurm->step;
    slurm->is_replaced = true;
    for (size_t i = 0; i < step->count; i++)
        if (step->nodes[i]->failure)
            batch_step_release(step, step->nodes[i], NULL);
    batch_step_hand_over(step, &starter_slurm);
    if (step->helper)
        kill(child_pid(step->helper), step->handlers->stop_signal);
}

/* The step is lost. Returns whether the nodes that are not at fault have been dealt with. */
static bool spare_innocent(struct slurm_step *slurm)
{
    const struct batch_step *step = &slurm->step;
    if (step->job->doomed) {
        for (size_t i = 0; i < step->count; i++)
            node_drop(step->nodes[i]);
    } else if (job_may_skip_nodes(step->job) && slurm->has_bad_node) {
        replace_step(slurm);
    }
    return step->job->doomed || slurm->is_replaced;
}

/* If it cannot reach one node, srun names it, and then kills the tasks on all the others. Those
 * nodes are not to blame. Returns whether the line says either. */
static bool hear_of_failed_launch(struct slurm_step *slurm, const char *line)
{
    const struct batch_step *step = &slurm->step;
    char name[256] = "";
    int rest = 0;
    sscanf(line, "srun: error: Task launch for %*s failed on node %255[^:]: %n", name, &rest);
    struct task failed = {0};
    identify(step, &failed, name);
    if (failed.node && rest > 0) {
        struct finding *finding = finding_create(STAGE_SLURM, FINDING_STARTER_FAILED, "srun",
                                                 "srun cannot start a task there: %s", line + rest);
        finding_detail(finding, DETAIL_TRY, "check the node and its slurmd");
        node_fail(failed.node, finding, ACCOUNT_CERTAIN);
        slurm->has_bad_node = true;
        return true;
    }
    if (!text_starts(line, "srun: error: Application launch failed"))
        return false;
    return spare_innocent(slurm);
}

/* A launcher outside the allocation, as under salloc, gets no signal when the job is cancelled. But
 * slurmstepd writes "*** STEP 7.0 ON n1 CANCELLED AT time ***", perhaps with a reason. */
static void hear_of_cancellation(struct job *job, const char *line)
{
    if (!strstr(line, "*** STEP ") || !strstr(line, " CANCELLED AT ") ||
        strstr(line, "NODE FAILURE"))
        return;
    struct finding *reason = finding_create(STAGE_RUN, FINDING_INTERRUPTED, "SIGTERM",
                                            "interrupted by SIGTERM: Slurm has cancelled the job");
    reason->status = STATUS_SIGNAL_BASE + SIGTERM;
    finding_quote(reason, strstr(line, "*** STEP "));
    job_interrupt(job, SIGTERM, reason);
}

/* "3: words" comes from task 3, and "srun: error: n7: task 3: Killed" is the end of it. */
static void hear_line(struct slurm_step *slurm, const char *line)
{
    if (slurm->is_replaced)
        return;
    slurm->launch_failed |= text_starts(line, "srun: error: Task launch for") ||
                            text_starts(line, "srun: error: Application launch failed");
    /* With no node awaited, it is we who have ended the step. */
    if (!slurm->launch_failed && slurm->step.awaited > 0)
        hear_of_cancellation(slurm->step.job, line);
    if (!can_do_without(&slurm->step) && hear_of_failed_launch(slurm, line))
        return;
    char name[256] = "";
    char digits[10] = "";
    int rest = 0;
    const bool is_ending =
        sscanf(line, "srun: error: %255[^:]: task %9[0-9]: %n", name, digits, &rest) == 2;
    uint32_t number = 0;
    if ((!is_ending && sscanf(line, " %9[0-9]: %n", digits, &rest) != 1) || rest == 0 ||
        !text_to_number(digits, (uint32_t)slurm->step.count - 1, &number)) {
        keep_line(&slurm->step.errors, line);
        return;
    }
    struct task *task = &slurm->tasks[number];
    if (is_ending) {
        identify(&slurm->step, task, name);
        text_replace(&task->ending, text_copy(line + rest));
    } else if (text_starts(line + rest, KEEPER_REPORT_SLURM_NODE)) {
        identify(&slurm->step, task, line + rest + strlen(KEEPER_REPORT_SLURM_NODE));
    } else {
        keep_line(&task->unheard, line + rest);
    }
    catch_up(&slurm->step, task);
}

static void hear(struct batch_step *step, struct buffer *output)
{
    size_t used = 0;
    for (char *end = NULL; (end = memchr(output->bytes + used, '\n', output->length - used));) {
        *end = '\0';
        hear_line((struct slurm_step *)step, output->bytes + used);
        used = (size_t)(end + 1 - output->bytes);
    }
    buffer_drop(output, used);
    if (output->length > LONGEST_LINE)
        buffer_drop(output, output->length);
}

static struct list make_command(const struct batch_step *step)
{
    struct list names = {0};
    for (size_t i = 0; i < step->count; i++)
        list_add(&names, step->nodes[i]->host->allocated_name);
    char *node_list = host_range_fold(&names);
    struct list argv = {0};
    list_split(&argv, SRUN, " ");
    list_format(&argv, "--nodes=%zu", step->count);
    list_format(&argv, "--ntasks=%zu", step->count);
    list_format(&argv, "--nodelist=%s", node_list);
    if (can_do_without(step)) /* an old Slurm lets no two steps share memory */
        list_format(&argv, "--immediate=%d", OPTIONAL_STEP_WAIT);
    list_adopt(&argv, keeper_path(step->job));
    free(node_list);
    list_clear(&names);
    return argv;
}

static void spawn_srun(void *context, const struct list *gpu_settings)
{
    struct slurm_step *slurm = context;
    struct batch_step *step = &slurm->step;
    struct list environment = slurm->environment;
    slurm->environment = (struct list){0};
    environment_remove_matching(&environment, STEP_SETTINGS);
    /* Share the whole allocation with other steps. As options, these would upset an older srun. */
    environment_put(&environment, "SLURM_OVERLAP=1");
    environment_put(&environment, "SLURM_WHOLE=1");
    environment_overlay(&environment, gpu_settings);
    struct list argv = make_command(step);
    if (step->awaited > 0)
        batch_step_spawn(step, &argv, &environment);
    batch_step_feed(step);
    list_clear(&argv);
    list_clear(&environment);
}

static void run_srun(struct batch_step *step, struct list *environment)
{
    struct slurm_step *slurm = (struct slurm_step *)step;
    list_extend(&slurm->environment, environment->items);
    slurm_gpus_find_settings(&slurm->environment, spawn_srun, slurm);
}

/* Takes over `why`. Having no srun at all is normal in a container, and not worth a word. */
static void start_locally(struct batch_step *step, struct finding *why)
{
    char *srun = spawn_find_program("srun", &step->job->environment, "/");
    if (!*why->evidence)
        finding_quote(why, buffer_text(&step->nodes[0]->keeper_report.other_text));
    finding_detail(why, DETAIL_INSTEAD, "minirun starts the ranks itself, outside any step");
    if (srun)
        job_note(step->job, NULL, finding_as_warning(why));
    else
        finding_destroy(why);
    free(srun);
    batch_step_hand_over(step, &starter_local);
}

/* A --no-kill job loses a node that is marked down, but its variables still name that node. */
static void on_nodes_held(void *context, const char *answer)
{
    struct slurm_step *slurm = context;
    struct batch_step *step = &slurm->step;
    struct list held = {0};
    struct error error;
    char *line = text_copy_part(answer, strcspn(answer, "\n"));
    const bool is_known = *line && host_range_expand(line, &held, &error) == 0;
    for (size_t i = 0; is_known && i < step->count; i++) {
        if (list_contains(&held, step->nodes[i]->host->allocated_name))
            continue;
        struct finding *finding = finding_create(STAGE_SLURM, FINDING_STARTER_FAILED, "srun",
                                                 "Slurm has taken the node out of the job");
        finding_detail(finding, DETAIL_TRY, "sinfo -R, to see why it is down");
        node_fail(step->nodes[i], finding, ACCOUNT_CERTAIN);
        slurm->has_bad_node = true;
    }
    free(line);
    list_clear(&held);
    if (slurm->has_bad_node)
        spare_innocent(slurm);
    batch_step_release_all(step, slurm->refusal);
    slurm->refusal = NULL;
}

static void ended(struct batch_step *step, struct finding *how)
{
    struct slurm_step *slurm = (struct slurm_step *)step;
    slurm->bootstrap_sent = false;
    if (strstr(how->evidence, "srun: error while loading") &&
        batch_step_try_loader_variables(step)) {
        finding_destroy(how);
    } else if (can_do_without(step)) {
        start_locally(step, how);
    } else if (step->awaited > 0 && strstr(how->evidence, "node configuration is not available")) {
        slurm->refusal = how;
        slurm_queue_ask(&step->job->environment, "%N", on_nodes_held, slurm);
    } else {
        batch_step_release_all(step, how);
    }
}

static void start(struct node *const *nodes, size_t count)
{
    static const struct batch_step_handlers handlers = {.system = BATCH_SLURM,
                                                        .run = run_srun,
                                                        .feed = feed,
                                                        .hear = hear,
                                                        .ended = ended,
                                                        .speaks_on_stderr = true,
                                                        .stop_signal = SIGINT};
    struct slurm_step *slurm = memory_new(1, sizeof *slurm);
    slurm->tasks = memory_new(count, sizeof *slurm->tasks);
    batch_step_start(&slurm->step, &handlers, nodes, count);
}

static char *describe(const struct node *node)
{
    char *keeper = keeper_path(node->job);
    char *text = text_format("one task of " SRUN " %s", keeper);
    free(keeper);
    return text;
}

const struct starter starter_slurm = {.stage = STAGE_SLURM,
                                      .start_together = start,
                                      .abandon = batch_step_abandon,
                                      .describe = describe};
