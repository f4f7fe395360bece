/* From 23.11 on, Slurm gives an external launcher's step all that the job has. Before that, a step
 * inherits the job's request: so many GPUs in all, or for each task, which is wrong for ours. But
 * a step that asks for GPUs by the socket gets all that the job has on each node, since Slurm does
 * not count sockets for steps. It then inherits nothing, so the job's other generic resources must
 * be named again, and only squeue knows them. An --exclusive job holds GPUs without asking for any,
 * which only scontrol shows. */
#include "launcher/starter/slurm_gpus.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/starter/slurm_queue.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define GPU_REQUESTS "SLURM_GPUS SLURM_GPUS_PER_NODE SLURM_GPUS_PER_SOCKET SLURM_GPUS_PER_TASK"
#define GPUS_ON_THIS_NODE "SLURM_JOB_GPUS SLURM_STEP_GPUS SLURM_GPUS_ON_NODE"

struct query {
    const struct list *environment;
    bool wants_gpus;
    struct list others; /* the other generic resources that the job has asked for */
    slurm_gpus_callback *done;
    void *context;
};

static bool has_any(const struct list *environment, const char *names)
{
    for (size_t i = 0; i < environment->count; i++)
        if (environment_matches(environment->items[i], names) &&
            !text_ends(environment->items[i], "=0"))
            return true;
    return false;
}

/* By its version, Slurm writes "gpu:2,nic:1", or has "gres:" or "gres/" before each. */
static void read_request(struct query *query, const char *answer)
{
    struct list resources = {0};
    list_split(&resources, answer, "," WHITE_SPACE);
    for (size_t i = 0; i < resources.count; i++) {
        const char *name = resources.items[i];
        name += text_matches(name, "gres:* gres/*") ? strlen("gres:") : 0;
        if (text_matches(name, "gpu gpu:* gpu=*"))
            query->wants_gpus |= !text_ends(name, ":0");
        else if (!text_matches(name, "N/A (null)"))
            list_add(&query->others, name);
    }
    list_clear(&resources);
}

/* Slurm refuses a step that asks for GPUs on a node without any. A line about some of the nodes is
 * "Nodes=n[1-2] CPU_IDs=0-3 Mem=1 GRES=gpu:2(IDX:0-1),nic:1(IDX:0)". */
static bool has_gpus_on_every_node(const char *details)
{
    struct list lines = {0};
    list_split(&lines, details, "\n");
    size_t groups = 0;
    size_t with_gpus = 0;
    for (size_t i = 0; i < lines.count; i++) {
        const char *held = text_after(lines.items[i], " CPU_IDs=");
        const char *gpus = held ? text_after(held, "gpu:") : NULL;
        const char *numbers = gpus ? text_after(gpus, "(IDX:") : NULL;
        groups += held != NULL;
        with_gpus += numbers && isdigit((unsigned char)*numbers);
    }
    list_clear(&lines);
    return groups > 0 && with_gpus == groups;
}

static void conclude(void *context, const char *details)
{
    struct query *query = context;
    query->wants_gpus |= has_gpus_on_every_node(details);
    char *others = list_join(&query->others, ",");
    struct list settings = {0};
    list_add(&settings, "SLURM_EXTERNAL_LAUNCHER=1");
    if (query->wants_gpus)
        list_add(&settings, "SLURM_GPUS_PER_SOCKET=1");
    if (query->wants_gpus && *others)
        list_format(&settings, "SLURM_GRES=%s", others);
    query->done(query->context, &settings);
    list_clear(&settings);
    free(others);
    list_clear(&query->others);
    free(query);
}

static void on_request_known(void *context, const char *answer)
{
    struct query *query = context;
    read_request(query, answer);
    if (query->wants_gpus || !*answer)
        conclude(query, "");
    else
        slurm_queue_ask_details(query->environment, conclude, query);
}

void slurm_gpus_find_settings(const struct list *environment, slurm_gpus_callback *done,
                              void *context)
{
    struct query *query = memory_new(1, sizeof *query);
    *query = (struct query){.environment = environment,
                            .wants_gpus = has_any(environment, GPU_REQUESTS),
                            .done = done,
                            .context = context};
    /* Outside the allocation, as under salloc, no variable tells of --gres. */
    const bool may_have_gpus = query->wants_gpus || has_any(environment, GPUS_ON_THIS_NODE) ||
                               !environment_get(environment, "SLURMD_NODENAME");
    if (may_have_gpus)
        slurm_queue_ask(environment, "%b", on_request_known, query);
    else
        conclude(query, "");
}
