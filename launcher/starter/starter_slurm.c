/* Starts keepers as one Slurm step, with one task on each node.
 *
 * srun copies its stdin to every task, so all keepers read the same orders and find their own part
 * by their node's name. What they say comes back on srun's stderr, behind their task's number. */
#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/host_range.h"
#include "launcher/starter/starter_group.h"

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
    "SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_GPUS_PER_TASK SLURM_THREADS_PER_CORE "           \
    "SLURM_HINT SLURM_DIST* SLURM_HOSTFILE SLURM_ARBITRARY_NODELIST SLURM_EXACT SLURM_EXCLUSIVE "  \
    "SLURM_OVERLAP SLURM_WHOLE SLURM_CPU_BIND* SLURM_MEM_BIND* SLURM_GPU_BIND SLURM_TRES_BIND "    \
    "SLURM_STD* SLURM_LABELIO SLURM_UNBUFFEREDIO SLURM_BCAST SLURM_DEBUG SLURM_MPI_TYPE "          \
    "SLURM_EXPORT_ENV"

enum { LONGEST_LINE = 4096 };

/* Slurm numbers the tasks as it likes, so whose they are is learned from what is said of them. */
struct task {
    struct node *node;
    struct buffer unheard; /* its words, until its node is known */
    char *fate;            /* how it ended, if badly */
};

struct step {
    struct group group;
    struct task *tasks;
    bool orders_sent;
};

static void feed(struct group *group, struct buffer *input)
{
    struct step *step = (struct step *)group;
    if (step->orders_sent)
        return;
    step->orders_sent = true;
    struct orders orders = node_orders(group->nodes[0]);
    orders.flags |= ORDER_NODE_FROM_SLURM;
    orders.unwanted = text_format("%s " STEP_SETTINGS, orders.unwanted);
    for (size_t i = 0; i < group->count; i++) {
        struct node *node = group->nodes[i];
        memcpy(node->token, orders.ticket.token, KEY_SIZE);
        list_format(&orders.step_nodes, "%s=%u", node->host->allocated_name, node->id);
    }
    struct buffer packed = {0};
    orders_pack(&packed, &orders);
    pack_bytes(input, packed.bytes, packed.length);
    buffer_clear(&packed);
    list_clear(&orders.step_nodes);
    free(orders.unwanted);
}

static struct finding *explain_fate(const struct task *task)
{
    const struct node *node = task->node;
    const char *said = buffer_text(&node->bulletin.other_text);
    const char *exec_failure = text_after(said, "execve(): ");
    const char *code = text_after(task->fate, "exit code ");
    struct finding *finding = NULL;
    if (exec_failure)
        finding = group_explain_missing_keeper(node);
    else if (code && strtol(code, NULL, 10) == BULLETIN_WRONG_VERSION &&
             !text_equal(node->bulletin.version, PROTOCOL_VERSION))
        finding = group_explain_other_version(node);
    else
        finding = finding_create("slurm", code ? "daemon-failed" : "daemon-killed",
                                 "minirun-keeper", "srun says of minirun's keeper: %s", task->fate);
    /* Without the node's name, which would keep equal failures apart. */
    finding_quote(finding, exec_failure ? exec_failure : said);
    return finding;
}

/* The news of a task's end often overtakes its last words, so each line may change the verdict. */
static void catch_up(struct task *task)
{
    struct node *node = task->node;
    if (!node)
        return;
    node_hear(node, task->unheard.bytes, task->unheard.length);
    buffer_clear(&task->unheard);
    if (!task->fate || node->failure_is_explained)
        return;
    if (node->failure)
        report_revise(node->failure, explain_fate(task));
    else
        node_fail(node, explain_fate(task));
}

static void identify(const struct group *group, struct task *task, const char *name)
{
    for (size_t i = 0; i < group->count && !task->node; i++)
        if (text_equal(group->nodes[i]->host->allocated_name, name))
            task->node = group->nodes[i];
}

static void keep_line(struct buffer *lines, const char *line)
{
    buffer_add(lines, line, strlen(line));
    buffer_add_tail(lines, "\n", 1, LONGEST_LINE);
}

/* If it cannot reach one node, srun names it, and then kills the tasks on all the others. Those
 * nodes are not to blame. Returns whether the line says either. */
static bool hear_of_failed_launch(const struct group *group, const char *line)
{
    char name[256] = "";
    int rest = 0;
    sscanf(line, "srun: error: Task launch for %*s failed on node %255[^:]: %n", name, &rest);
    struct task failed = {0};
    identify(group, &failed, name);
    if (failed.node && rest > 0) {
        struct finding *finding = finding_create("slurm", "starter-failed", "srun",
                                                 "srun cannot start a task there: %s", line + rest);
        finding_detail(finding, "try", "check the node and its slurmd");
        node_fail(failed.node, finding);
        failed.node->failure_is_explained = true;
        return true;
    }
    if (!text_starts(line, "srun: error: Application launch failed") || !group->job->doomed)
        return false;
    for (size_t i = 0; i < group->count; i++)
        node_drop(group->nodes[i]);
    return true;
}

/* "3: words" comes from task 3, and "srun: error: n7: task 3: Killed" is the end of it. */
static void hear_line(struct step *step, const char *line)
{
    if (hear_of_failed_launch(&step->group, line))
        return;
    char name[256] = "";
    char digits[10] = "";
    int rest = 0;
    const bool is_fate =
        sscanf(line, "srun: error: %255[^:]: task %9[0-9]: %n", name, digits, &rest) == 2;
    uint32_t number = 0;
    if ((!is_fate && sscanf(line, " %9[0-9]: %n", digits, &rest) != 1) || rest == 0 ||
        !text_to_number(digits, (uint32_t)step->group.count - 1, &number)) {
        keep_line(&step->group.complaints, line);
        return;
    }
    struct task *task = &step->tasks[number];
    if (is_fate) {
        identify(&step->group, task, name);
        text_replace(&task->fate, text_copy(line + rest));
    } else if (text_starts(line + rest, BULLETIN_SLURM_NODE)) {
        identify(&step->group, task, line + rest + strlen(BULLETIN_SLURM_NODE));
    } else {
        keep_line(&task->unheard, line + rest);
    }
    catch_up(task);
}

static void hear(struct group *group, struct buffer *output)
{
    size_t used = 0;
    for (char *end = NULL; (end = memchr(output->bytes + used, '\n', output->length - used));) {
        *end = '\0';
        hear_line((struct step *)group, output->bytes + used);
        used = (size_t)(end + 1 - output->bytes);
    }
    buffer_drop(output, used);
    if (output->length > LONGEST_LINE)
        buffer_drop(output, output->length);
}

static struct list make_command(const struct group *group)
{
    struct list names = {0};
    for (size_t i = 0; i < group->count; i++)
        list_add(&names, group->nodes[i]->host->allocated_name);
    char *node_list = host_range_fold(&names);
    struct list argv = {0};
    list_split(&argv, SRUN, " ");
    list_format(&argv, "--nodes=%zu", group->count);
    list_format(&argv, "--ntasks=%zu", group->count);
    list_format(&argv, "--nodelist=%s", node_list);
    list_adopt(&argv, starter_keeper_path(group->job));
    free(node_list);
    list_clear(&names);
    return argv;
}

static void run_srun(struct group *group, struct list *environment)
{
    struct list argv = make_command(group);
    environment_remove_matching(environment, STEP_SETTINGS);
    /* Share the whole allocation with other steps. As options, these would upset an older srun. */
    environment_put(environment, "SLURM_OVERLAP=1");
    environment_put(environment, "SLURM_WHOLE=1");
    group_spawn(group, &argv, environment);
    group_feed(group);
    list_clear(&argv);
}

static void ended(struct group *group, struct finding *how)
{
    struct step *step = (struct step *)group;
    step->orders_sent = false;
    if (strstr(how->evidence, "srun: error while loading") && group_try_loader_variables(group))
        finding_destroy(how);
    else
        group_release_all(group, how);
}

static void start(struct node *const *nodes, size_t count)
{
    static const struct group_handlers handlers = {.system = BATCH_SLURM,
                                                   .run = run_srun,
                                                   .feed = feed,
                                                   .hear = hear,
                                                   .ended = ended,
                                                   .speaks_on_stderr = true,
                                                   .stop_signal = SIGINT};
    struct step *step = memory_new(1, sizeof *step);
    step->tasks = memory_new(count, sizeof *step->tasks);
    group_start(&step->group, &handlers, nodes, count);
}

static char *describe(const struct node *node)
{
    char *keeper = starter_keeper_path(node->job);
    char *text = text_format("one task of " SRUN " %s", keeper);
    free(keeper);
    return text;
}

const struct starter starter_slurm = {
    .name = "slurm", .start_together = start, .abandon = group_abandon, .describe = describe};
