/* Starts keepers as one Slurm step, with one task on each node.
 *
 * srun copies its stdin to every task, so all keepers read the same orders and find their own part
 * by their node's name. What they say comes back on srun's stderr, behind their task's number. */
#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/host_range.h"
#include "launcher/starter_group.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* srun takes these for options. They describe the user's ranks, and would shrink, bind or redirect
 * the keepers' step. */
#define STEP_SETTINGS                                                                              \
    "SLURM_NTASKS* SLURM_NPROCS SLURM_CPUS_PER_* SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK "          \
    "SLURM_GPUS_PER_TASK SLURM_THREADS_PER_CORE SLURM_HINT SLURM_DIST* SLURM_HOSTFILE "            \
    "SLURM_ARBITRARY_NODELIST SLURM_EXACT SLURM_EXCLUSIVE SLURM_CPU_BIND* SLURM_MEM_BIND* "        \
    "SLURM_GPU_BIND SLURM_TRES_BIND SLURM_STD* SLURM_UNBUFFEREDIO SLURM_BCAST SLURM_DEBUG"

enum { LONGEST_LINE = 4096 };

/* Slurm numbers the tasks as it likes, so whose they are is learned from what is said of them. */
struct task {
    struct node *node;
    struct buffer early_words;
};

struct step {
    struct group group;
    struct task *tasks;
    bool orders_sent;
};

static const char *slurm_name(const struct node *node)
{
    return node->host->allocated_name ? node->host->allocated_name : node->host->name;
}

static struct list make_command(struct node *const *nodes, size_t count)
{
    static char *const fixed[] = {
        "srun", "--job-name=minirun", "--ntasks-per-node=1", "--mpi=none", "--cpu-bind=none",
        "--label", "--chdir=/",
        /* One node's failure must not cut short what the others have to say. */
        "--kill-on-bad-exit=0", "--wait=0",
        /* As much as a login has. The rest is for the forwarding rule to decide. */
        "--export=HOME,LOGNAME,PATH,SHELL,TMPDIR,USER", NULL};
    struct list names = {0};
    for (size_t i = 0; i < count; i++)
        list_add(&names, slurm_name(nodes[i]));
    char *node_list = host_range_fold(&names);
    struct list argv = {0};
    list_extend(&argv, fixed);
    list_format(&argv, "--nodes=%zu", count);
    list_format(&argv, "--ntasks=%zu", count);
    list_format(&argv, "--nodelist=%s", node_list);
    list_adopt(&argv, starter_keeper_path(nodes[0]->job));
    free(node_list);
    list_clear(&names);
    return argv;
}

static void feed(struct group *group, struct buffer *input)
{
    struct step *step = (struct step *)group;
    if (step->orders_sent)
        return;
    step->orders_sent = true;
    struct orders orders = node_orders(group->nodes[0]);
    orders.flags |= ORDER_NODE_FROM_SLURM;
    for (size_t i = 0; i < group->count; i++) {
        struct node *node = group->nodes[i];
        memcpy(node->token, orders.ticket.token, KEY_SIZE);
        list_format(&orders.step_nodes, "%s=%u", slurm_name(node), node->id);
    }
    struct buffer packed = {0};
    orders_pack(&packed, &orders);
    pack_bytes(input, packed.bytes, packed.length);
    buffer_clear(&packed);
    list_clear(&orders.step_nodes);
}

static void identify(struct step *step, struct task *task, const char *name)
{
    for (size_t i = 0; i < step->group.count && !task->node; i++)
        if (text_equal(slurm_name(step->group.nodes[i]), name))
            task->node = step->group.nodes[i];
    if (task->node)
        node_hear(task->node, task->early_words.bytes, task->early_words.length);
    buffer_clear(&task->early_words);
}

static void hear_task(struct step *step, struct task *task, const char *line)
{
    if (text_starts(line, BULLETIN_SLURM_NODE)) {
        identify(step, task, line + strlen(BULLETIN_SLURM_NODE));
    } else if (task->node) {
        node_hear(task->node, line, strlen(line));
        node_hear(task->node, "\n", 1);
    } else {
        buffer_format(&task->early_words, "%s", line);
        buffer_add_tail(&task->early_words, "\n", 1, LONGEST_LINE);
    }
}

static void hear_line(struct step *step, const char *line)
{
    struct group *group = &step->group;
    char name[256];
    char digits[10];
    uint32_t number = 0;
    int rest = 0;
    if (sscanf(line, " %9[0-9]:%n", digits, &rest) == 1 && rest &&
        text_to_number(digits, (uint32_t)group->count - 1, &number)) {
        hear_task(step, &step->tasks[number], line + rest + (line[rest] == ' '));
    } else if (sscanf(line, "srun: error: %255[^:]: task %9[0-9]: %n", name, digits, &rest) == 2 &&
               text_to_number(digits, (uint32_t)group->count - 1, &number)) {
        struct task *task = &step->tasks[number];
        identify(step, task, name);
        if (task->node)
            group_release(group, task->node,
                          finding_create("slurm", "keeper-failed", "", "minirun's keeper ended: %s",
                                         line + rest));
    } else {
        buffer_format(&group->complaints, "%s", line);
        buffer_add_tail(&group->complaints, "\n", 1, LONGEST_LINE);
    }
}

static void hear(struct group *group, struct buffer *output)
{
    char *line = output->bytes;
    for (char *end = NULL;
         (end = memchr(line, '\n', output->length - (size_t)(line - output->bytes)));
         line = end + 1) {
        *end = '\0';
        hear_line((struct step *)group, line);
    }
    const size_t used = (size_t)(line - output->bytes);
    buffer_drop(output, output->length - used > LONGEST_LINE ? output->length : used);
}

static void start(struct node *const *nodes, size_t count)
{
    static const struct group_handlers handlers = {.feed = feed,
                                                   .hear = hear,
                                                   .ended = group_release_all,
                                                   .hears_stderr = true,
                                                   .needs_last_words = true};
    struct step *step = memory_new(1, sizeof *step);
    step->tasks = memory_new(count, sizeof *step->tasks);
    group_init(&step->group, &handlers, nodes, count);
    struct list argv = make_command(nodes, count);
    struct list environment = starter_environment(nodes[0]->job);
    environment_remove_matching(&environment, STEP_SETTINGS);
    /* Share the whole allocation with other steps. An srun too old for these ignores them. */
    environment_put(&environment, "SLURM_OVERLAP=1");
    environment_put(&environment, "SLURM_WHOLE=1");
    group_run(&step->group, &argv, &environment);
    group_feed(&step->group);
    list_clear(&environment);
    list_clear(&argv);
}

static char *describe(const struct node *node)
{
    const struct group *group = node->starter_data;
    struct list argv = group ? make_command(group->nodes, group->count)
                             : make_command((struct node *[]){(struct node *)node}, 1);
    char *command = list_join(&argv, " ");
    list_clear(&argv);
    return command;
}

const struct starter starter_slurm = {
    .name = "slurm", .start = start, .abandon = group_abandon, .describe = describe};
