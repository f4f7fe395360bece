/* Every candidate node has been started. Those that are ready are asked whether the programs would
 * load, as --check asks. No program is run to find that out. */
#include "launcher/tools/skip.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/leave_out.h"
#include "launcher/report/blame.h"
#include "launcher/ship/load_query.h"
#include "protocol/timeouts.h"

struct candidate {
    struct node *node;
    uint32_t questions_open;
    struct finding *faults; /* that keep a program from loading */
};

struct skip {
    struct job *job;
    struct candidate *candidates; /* NULL until they are asked */
    struct watch *keeper_wait;    /* NULL until all have answered */
    bool has_decided;
};

struct skip *skip_create(struct job *job)
{
    struct skip *skip = memory_new(1, sizeof *skip);
    skip->job = job;
    return skip;
}

/* A look that ran out of time proves nothing, and the rank will tell of its own start. */
static void on_answer(void *context, struct unpack *answer)
{
    struct candidate *candidate = context;
    struct diagnosis diagnosis = load_query_read_answer(answer);
    if (!candidate->faults && finding_first_failure(diagnosis.findings)) {
        candidate->faults = diagnosis.findings;
        diagnosis.findings = NULL;
    }
    diagnosis_clear(&diagnosis);
    candidate->questions_open--;
    job_advance(candidate->node->job);
}

static void ask_all(struct skip *skip)
{
    const struct job *job = skip->job;
    skip->candidates = memory_new(job->node_count, sizeof *skip->candidates);
    for (uint32_t i = 0; i < job->node_count; i++) {
        struct node *node = skip->candidates[i].node = &job->nodes[i];
        for (size_t app = 0; app < job->options.app_count; app++) {
            if (node->state != NODE_READY || node->failure || !plan_may_run(&job->plan, app, i))
                continue;
            skip->candidates[i].questions_open++;
            load_query_ask(node, DIAGNOSE_LOAD, &job->options.apps[app], &(struct list){0},
                           on_answer, &skip->candidates[i]);
        }
    }
}

static void on_keeper_wait_over(void *job)
{
    job_advance(job);
}

/* A failed node's keeper may yet say why, and the warning is printed only once. */
static bool is_all_known(struct skip *skip)
{
    struct job *job = skip->job;
    bool awaits_keeper = false;
    for (const struct candidate *one = skip->candidates; one < skip->candidates + job->node_count;
         one++) {
        if (one->node->state == NODE_READY && one->questions_open > 0)
            return false;
        awaits_keeper |= one->node->state == NODE_FAILED && one->node->keeper_alive;
    }
    if (!skip->keeper_wait) {
        skip->keeper_wait = loop_timer(on_keeper_wait_over, job);
        loop_start_after(skip->keeper_wait, KEEPER_REPORT_WAIT);
    }
    return !awaits_keeper || !loop_is_started(skip->keeper_wait);
}

static bool is_bad(const struct candidate *candidate)
{
    const struct node *node = candidate->node;
    return node->host->needed && (node->state != NODE_READY || node->failure || candidate->faults);
}

static int leave_out(struct skip *skip, struct error *error)
{
    struct job *job = skip->job;
    bool *bad = memory_new(job->node_count, sizeof *bad);
    uint32_t tried = 0;
    uint32_t good = 0;
    for (uint32_t i = 0; i < job->node_count; i++) {
        bad[i] = is_bad(&skip->candidates[i]);
        tried += job->nodes[i].host->needed;
        good += job->nodes[i].host->needed && !bad[i];
    }
    int result = 0;
    if (good == 0)
        result = error_set(error, "no node works");
    else if (good < job->options.fewest_nodes)
        result = error_set(error, "%u of %u nodes work%s, but --min-nodes asks for %u", good, tried,
                           good == 1 ? "s" : "", job->options.fewest_nodes);
    else if (good < tried)
        result = leave_out_bad(&job->plan, bad, error);
    free(bad);
    return result;
}

static void decide(struct skip *skip)
{
    struct job *job = skip->job;
    struct error error;
    const bool can_run = leave_out(skip, &error) == 0;
    for (struct candidate *one = skip->candidates; one < skip->candidates + job->node_count;
         one++) {
        if (one->faults && !one->node->failure)
            node_blame(one->node, one->faults, ACCOUNT_CERTAIN);
        if (!one->node->failure)
            continue;
        blame_close(one->node->failure, can_run ? 0 : STATUS_OWN_FAILURE,
                    can_run ? "the job runs without it (--skip-bad-nodes)" : NULL);
        node_drop(one->node);
    }
    if (!can_run)
        job_note(job, NULL,
                 finding_create(STAGE_PLAN, FINDING_TOO_FEW_NODES, "", "nothing was run: %s",
                                error.text));
}

bool skip_advance(struct skip *skip)
{
    if (skip->has_decided || skip->job->doomed)
        return true;
    if (!skip->candidates)
        ask_all(skip);
    skip->has_decided = is_all_known(skip);
    if (skip->has_decided)
        decide(skip);
    return skip->has_decided;
}
