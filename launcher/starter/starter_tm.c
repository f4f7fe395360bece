/* Starts keepers through the task manager (TM) of PBS or Torque, by way of minirun-tm.
 *
 * A task has no stream that leads here, and all that TM tells of it is a number. So the orders
 * travel in its environment, and a keeper with something to say calls back over TCP. */
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/starter/starter_group.h"
#include "launcher/tm/tm_protocol.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define KEEPER_OPTION "--orders-in-environment"

enum { SAFE_ENVIRONMENT_SIZE = 256 * 1024 };

struct tasks {
    struct group group;
    bool joined; /* minirun-tm is talking to PBS */
    size_t requested;
    struct finding *trouble; /* why minirun-tm gave up, in its own words */
};

static void run_helper(struct group *group, struct list *environment)
{
    struct list argv = {0};
    list_adopt(&argv, file_beside_self("minirun-tm"));
    if (group->job->options.tm_library)
        list_add(&argv, group->job->options.tm_library);
    group_spawn(group, &argv, environment);
    list_clear(&argv);
}

/* PBS gives the task its identity, and nothing that is sent here can replace that. */
static void pack_request(struct buffer *request, const struct node *node)
{
    struct orders orders = node_orders(node);
    orders.flags |= ORDER_REPORT_BY_TCP;
    struct buffer packed = {0};
    struct list argv = {0};
    struct list envp = {0};
    orders_pack(&packed, &orders);
    orders_to_variables(&packed, &envp);
    list_adopt(&argv, starter_keeper_path(node->job));
    list_add(&argv, KEEPER_OPTION);
    pack_u32(request, node->host->allocated_at);
    pack_list(request, &argv);
    pack_list(request, &envp);
    list_clear(&envp);
    list_clear(&argv);
    buffer_clear(&packed);
}

static void feed(struct group *group, struct buffer *input)
{
    struct tasks *tasks = (struct tasks *)group;
    while (input->length == 0 && tasks->requested < group->count) {
        const size_t position = tasks->requested++;
        if (!group_awaits(group, group->nodes[position]))
            continue;
        struct buffer request = {0};
        pack_u32(&request, (uint32_t)position);
        pack_request(&request, group->nodes[position]);
        pack_bytes(input, request.bytes, request.length);
        buffer_clear(&request);
    }
}

static struct finding *explain_status(const struct node *node, uint32_t status)
{
    if (status == TM_STATUS_EXEC_FAILED)
        return group_explain_missing_keeper(node);
    if (status == BULLETIN_WRONG_VERSION)
        return group_explain_other_version(node);
    if (status > TM_STATUS_SIGNAL_BASE)
        return finding_create("tm", "daemon-killed", "minirun-keeper",
                              "minirun's keeper was killed by %s",
                              spawn_signal_name((int)(status - TM_STATUS_SIGNAL_BASE)));
    if (status == 0 && !node->link) {
        struct finding *finding = finding_create(
            "tm", "tm-refused", "", "PBS reports success, but minirun's keeper never ran");
        finding_detail(finding, "see", "the log of that node's PBS daemon");
        return finding;
    }
    struct finding *finding = finding_create(
        "tm", "daemon-failed", "minirun-keeper", "minirun's keeper exited with status %u%s", status,
        status == STATUS_OWN_FAILURE ? ", and could not connect to this host to say why" : "");
    finding_detail(finding, "see", "the batch job's error file, which has the keeper's own words");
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
    struct finding *warning = finding_create("tm", "large-environment", "",
                                             "PBS may lose tasks whose environment is this large");
    finding_detail(warning, "size", "%s", description);
    finding_detail(warning, "try", "unset the largest variables, or use -genvnone with -x");
    job_note(job, NULL, finding_as_warning(warning));
    free(description);
}

static void take_news(struct tasks *tasks, struct unpack news)
{
    struct group *group = &tasks->group;
    const enum tm_news kind = unpack_below(&news, TM_NEWS_COUNT);
    struct node *node = group->nodes[unpack_below(&news, group->count)];
    const uint32_t number = unpack_u32(&news);
    const char *text = unpack_text(&news);
    if (news.failed)
        return;
    switch (kind) {
    case TM_READY:
        tasks->joined = true;
        warn_of_large_environment(group->job);
        group_feed(group);
        break;
    case TM_UNUSABLE:
        finding_append(&tasks->trouble, finding_create("tm", "tm-lost", "", "%s", text));
        break;
    case TM_LOST:
        finding_append(&tasks->trouble,
                       finding_create("tm", "tm-lost", "", "PBS has stopped answering: %s", text));
        break;
    case TM_REFUSED:
        group_release(group, node,
                      finding_create("tm", "tm-refused", "", "PBS did not start a task: %s", text));
        break;
    case TM_UNWATCHED:
        group_release(group, node, NULL);
        break;
    case TM_ENDED:
        group_release(group, node, explain_status(node, number));
        break;
    case TM_NEWS_COUNT:
        break;
    }
}

static void hear(struct group *group, struct buffer *output)
{
    for (;;) {
        struct unpack in = unpack_buffer(output);
        const struct unpack news = unpack_bytes(&in);
        if (in.failed)
            return;
        take_news((struct tasks *)group, news);
        buffer_drop(output, output->length - in.left);
    }
}

static void do_without_tm(struct group *group, struct finding *why)
{
    struct finding *finding =
        finding_create("tm", "tm-unusable", "", "cannot start nodes through PBS");
    finding_detail(finding, "because", "%s", why->message);
    finding_quote(finding, why->evidence);
    finding_destroy(why);
    if (group->job->options.launcher == LAUNCHER_TM) {
        group_release_all(group, finding);
        return;
    }
    finding_detail(finding, "instead", "minirun uses ssh");
    job_note(group->job, NULL, finding_as_warning(finding));
    for (size_t i = 0; i < group->count; i++) {
        if (group_awaits(group, group->nodes[i])) {
            group->nodes[i]->starter_data = NULL;
            starter_hand_over(group->nodes[i], &starter_ssh);
        }
    }
}

/* Keepers do not need PBS's attention to run on, so only those that may never have started fail. */
static void ended(struct group *group, struct finding *how)
{
    struct tasks *tasks = (struct tasks *)group;
    if (tasks->trouble) {
        finding_destroy(how);
        how = tasks->trouble;
        tasks->trouble = NULL;
    }
    if (tasks->joined || group->awaited == 0) {
        for (size_t i = 0; i < group->count; i++)
            if (group->nodes[i]->link)
                group_release(group, group->nodes[i], NULL);
        group_release_all(group, how);
    } else if (group_try_loader_variables(group)) {
        finding_destroy(how);
    } else {
        do_without_tm(group, how);
    }
}

static void start(struct node *const *nodes, size_t count)
{
    static const struct group_handlers handlers = {.system = BATCH_PBS,
                                                   .run = run_helper,
                                                   .feed = feed,
                                                   .hear = hear,
                                                   .ended = ended,
                                                   .stop_signal = SIGKILL};
    struct tasks *tasks = memory_new(1, sizeof *tasks);
    group_start(&tasks->group, &handlers, nodes, count);
}

static char *describe(const struct node *node)
{
    char *keeper = starter_keeper_path(node->job);
    char *call =
        text_format("tm_spawn on node id %u: %s " KEEPER_OPTION, node->host->allocated_at, keeper);
    free(keeper);
    return call;
}

const struct starter starter_tm = {
    .name = "tm", .start_together = start, .abandon = group_abandon, .describe = describe};
