/* Starts keepers through the task manager (TM) of PBS or Torque, by way of minirun-tm.
 *
 * A task has no stream that leads here, and all that TM tells of it is a number. So the bootstrap
 * travels in its environment, and a keeper with something to say calls back over TCP. */
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"
#include "launcher/starter/batch_step.h"
#include "launcher/starter/starter.h"
#include "protocol/tm.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { SAFE_ENVIRONMENT_SIZE = 256 * 1024 };

struct tasks {
    struct batch_step step;
    bool joined; /* minirun-tm is talking to PBS */
    size_t requested;
    struct finding *trouble; /* why minirun-tm gave up, in its own words */
};

static void run_helper(struct batch_step *step, struct list *environment)
{
    struct list argv = {0};
    list_adopt(&argv, file_beside_self("minirun-tm"));
    if (step->job->options.tm_library)
        list_add(&argv, step->job->options.tm_library);
    batch_step_spawn(step, &argv, environment);
    list_clear(&argv);
}

/* PBS gives the task its identity, and nothing that is sent here can replace that. */
static void pack_request(struct buffer *request, const struct node *node)
{
    struct bootstrap bootstrap = keeper_bootstrap(node);
    bootstrap.flags |= BOOTSTRAP_REPORT_BY_TCP;
    struct buffer packed = {0};
    struct list argv = {0};
    struct list envp = {0};
    bootstrap_pack(&packed, &bootstrap);
    bootstrap_to_variables(&packed, &envp);
    list_adopt(&argv, keeper_path(node->job));
    list_add(&argv, BOOTSTRAP_OPTION);
    pack_u32(request, node->host->allocated_at);
    pack_list(request, &argv);
    pack_list(request, &envp);
    list_clear(&envp);
    list_clear(&argv);
    buffer_clear(&packed);
}

static void feed(struct batch_step *step, struct buffer *input)
{
    struct tasks *tasks = (struct tasks *)step;
    while (input->length == 0 && tasks->requested < step->count) {
        const size_t position = tasks->requested++;
        if (!batch_step_awaits(step, step->nodes[position]))
            continue;
        struct buffer request = {0};
        pack_u32(&request, (uint32_t)position);
        pack_request(&request, step->nodes[position]);
        pack_bytes(input, request.bytes, request.length);
        buffer_clear(&request);
    }
}

static struct finding *explain_status(const struct node *node, uint32_t status)
{
    if (status == TM_STATUS_EXEC_FAILED)
        return batch_step_explain_missing_keeper(node);
    if (status == KEEPER_REPORT_WRONG_VERSION)
        return batch_step_explain_other_version(node);
    if (status > TM_STATUS_SIGNAL_BASE)
        return finding_create(STAGE_TM, FINDING_DAEMON_KILLED, "minirun-keeper",
                              "minirun's keeper was killed by %s",
                              spawn_signal_name((int)(status - TM_STATUS_SIGNAL_BASE)));
    if (status == 0 && !node->link) {
        struct finding *finding =
            finding_create(STAGE_TM, FINDING_TM_REFUSED, "",
                           "PBS reports success, but minirun's keeper never ran");
        finding_detail(finding, DETAIL_SEE, "the log of that node's PBS daemon");
        return finding;
    }
    struct finding *finding = finding_create(
        STAGE_TM, FINDING_DAEMON_FAILED, "minirun-keeper",
        "minirun's keeper exited with status %u%s", status,
        status == STATUS_OWN_FAILURE ? ", and could not connect to this host to say why" : "");
    finding_detail(finding, DETAIL_SEE,
                   "the batch job's error file, which has the keeper's own words");
    return finding;
}

/* OpenPBS now and then drops a large request on its way to another node, without a word. */
static void warn_of_large_environment(struct job *job)
{
    const struct list *variables = &job->forwarding.variables;
    size_t size = 0;
    for (size_t i = 0; i < variables->count; i++)
        size += strlen(variables->items[i]);
    if (size <= SAFE_ENVIRONMENT_SIZE)
        return;
    char *description = environment_describe_size(variables);
    struct finding *warning = finding_create(STAGE_TM, FINDING_LARGE_ENVIRONMENT, "",
                                             "PBS may lose tasks whose environment is this large");
    finding_detail(warning, DETAIL_SIZE, "%s", description);
    finding_detail(warning, DETAIL_TRY, "unset the largest variables, or use -genvnone with -x");
    job_note(job, NULL, finding_as_warning(warning));
    free(description);
}

static void take_news(struct tasks *tasks, struct unpack news)
{
    struct batch_step *step = &tasks->step;
    const enum tm_news kind = unpack_below(&news, TM_NEWS_COUNT);
    struct node *node = step->nodes[unpack_below(&news, step->count)];
    const uint32_t number = unpack_u32(&news);
    const char *text = unpack_text(&news);
    if (news.failed)
        return;
    switch (kind) {
    case TM_READY:
        tasks->joined = true;
        warn_of_large_environment(step->job);
        batch_step_feed(step);
        break;
    case TM_UNUSABLE:
        finding_append(&tasks->trouble, finding_create(STAGE_TM, FINDING_TM_LOST, "", "%s", text));
        break;
    case TM_LOST:
        finding_append(&tasks->trouble, finding_create(STAGE_TM, FINDING_TM_LOST, "",
                                                       "PBS has stopped answering: %s", text));
        break;
    case TM_REFUSED:
        batch_step_release(
            step, node,
            finding_create(STAGE_TM, FINDING_TM_REFUSED, "", "PBS did not start a task: %s", text));
        break;
    case TM_UNWATCHED:
        batch_step_release(step, node, NULL);
        break;
    case TM_ENDED:
        batch_step_release(step, node, explain_status(node, number));
        break;
    case TM_NEWS_COUNT:
        break;
    }
}

static void hear(struct batch_step *step, struct buffer *output)
{
    for (;;) {
        struct unpack in = unpack_buffer(output);
        const struct unpack news = unpack_bytes(&in);
        if (in.failed)
            return;
        take_news((struct tasks *)step, news);
        buffer_drop(output, output->length - in.left);
    }
}

static void do_without_tm(struct batch_step *step, struct finding *why)
{
    struct finding *finding =
        finding_create(STAGE_TM, FINDING_TM_UNUSABLE, "", "cannot start nodes through PBS");
    finding_detail(finding, DETAIL_BECAUSE, "%s", why->message);
    finding_quote(finding, why->evidence);
    finding_destroy(why);
    if (step->job->options.launcher == LAUNCHER_TM) {
        batch_step_release_all(step, finding);
        return;
    }
    finding_detail(finding, DETAIL_INSTEAD, "minirun uses ssh");
    job_note(step->job, NULL, finding_as_warning(finding));
    batch_step_hand_over(step, &starter_ssh);
}

/* Keepers do not need PBS's attention to run on, so only those that may never have started fail. */
static void ended(struct batch_step *step, struct finding *how)
{
    struct tasks *tasks = (struct tasks *)step;
    if (tasks->trouble) {
        finding_destroy(how);
        how = tasks->trouble;
        tasks->trouble = NULL;
    }
    if (tasks->joined || step->awaited == 0) {
        for (size_t i = 0; i < step->count; i++)
            if (step->nodes[i]->link)
                batch_step_release(step, step->nodes[i], NULL);
        batch_step_release_all(step, how);
    } else if (batch_step_try_loader_variables(step)) {
        finding_destroy(how);
    } else {
        do_without_tm(step, how);
    }
}

static void start(struct node *const *nodes, size_t count)
{
    static const struct batch_step_handlers handlers = {.system = BATCH_PBS,
                                                        .run = run_helper,
                                                        .feed = feed,
                                                        .hear = hear,
                                                        .ended = ended,
                                                        .stop_signal = SIGKILL};
    struct tasks *tasks = memory_new(1, sizeof *tasks);
    batch_step_start(&tasks->step, &handlers, nodes, count);
}

static char *describe(const struct node *node)
{
    char *keeper = keeper_path(node->job);
    char *call = text_format("tm_spawn on node id %u: %s " BOOTSTRAP_OPTION,
                             node->host->allocated_at, keeper);
    free(keeper);
    return call;
}

const struct starter starter_tm = {.stage = STAGE_TM,
                                   .start_together = start,
                                   .abandon = batch_step_abandon,
                                   .describe = describe};
