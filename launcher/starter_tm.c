/* Starts keepers through the task manager (TM) of PBS or Torque, by way of minirun-tm.
 *
 * A task has no stream that leads here, and all that TM tells of it is a number. So the orders
 * travel in its environment, and a keeper with something to say calls back over TCP. */
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/starter_group.h"
#include "launcher/tm_protocol.h"

#include <stdlib.h>
#include <string.h>

#define KEEPER_OPTION "--orders-in-environment"

struct tasks {
    struct group group;
    bool has_loader_variables;
    bool joined; /* minirun-tm is talking to PBS */
    size_t requested;
    struct finding *trouble; /* why minirun-tm gave up, in its own words */
};

static void run_helper(struct tasks *tasks)
{
    const struct job *job = tasks->group.job;
    struct list argv = {0};
    list_adopt(&argv, file_beside_self("minirun-tm"));
    if (job->options.tm_library)
        list_add(&argv, job->options.tm_library);
    struct list plain = starter_environment(job);
    group_run(&tasks->group, &argv, tasks->has_loader_variables ? &job->environment : &plain);
    list_clear(&plain);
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
    char *keeper = starter_keeper_path(node->job);
    struct finding *finding = NULL;
    if (status == TM_STATUS_EXEC_FAILED) {
        finding = finding_create("tm", "keeper-not-found", keeper, "PBS cannot execute %s", keeper);
        finding_detail(finding, "try",
                       "install minirun there, or name its place with --node-install");
    } else if (status == BULLETIN_WRONG_VERSION) {
        finding = finding_create("tm", "version-mismatch", keeper,
                                 "%s is not of minirun's version, " PACKAGE_VERSION, keeper);
    } else if (status > TM_STATUS_SIGNAL_BASE) {
        finding = finding_create("tm", "daemon-killed", keeper, "minirun's keeper was killed by %s",
                                 spawn_signal_name((int)(status - TM_STATUS_SIGNAL_BASE)));
    } else if (status == 0 && node->ready_at == 0) {
        finding = finding_create("tm", "tm-refused", keeper,
                                 "PBS reports success, but minirun's keeper never ran");
        finding_detail(finding, "try", "ask for the log of that node's PBS daemon");
    } else {
        finding = finding_create("tm", "keeper-failed", keeper,
                                 "minirun's keeper exited with status %u", status);
        finding_detail(finding, "see", "the batch job's error file, where PBS sends its messages");
    }
    free(keeper);
    return finding;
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
    if (kind == TM_READY) {
        tasks->joined = true;
        group_feed(group);
    } else if (kind == TM_UNUSABLE || kind == TM_LOST) {
        finding_append(&tasks->trouble, finding_create("tm", "tm-lost", "", "%s", text));
    } else if (kind == TM_REFUSED) {
        group_release(group, node,
                      finding_create("tm", "tm-refused", "", "PBS did not start a task: %s", text));
    } else if (kind == TM_ENDED) {
        group_release(group, node, explain_status(node, number));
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

static void ended(struct group *group, struct finding *how)
{
    struct tasks *tasks = (struct tasks *)group;
    if (tasks->trouble) {
        finding_destroy(how);
        how = tasks->trouble;
        tasks->trouble = NULL;
    }
    if (tasks->joined || group->awaited == 0) {
        group_release_all(group, how);
    } else if (!tasks->has_loader_variables &&
               environment_get(&group->job->environment, "LD_LIBRARY_PATH")) {
        /* The user's path can break the site's library, but may also be the only way to it. */
        finding_destroy(how);
        tasks->has_loader_variables = true;
        run_helper(tasks);
    } else {
        do_without_tm(group, how);
    }
}

static void start(struct node *const *nodes, size_t count)
{
    static const struct group_handlers handlers = {.feed = feed, .hear = hear, .ended = ended};
    struct tasks *tasks = memory_new(1, sizeof *tasks);
    group_init(&tasks->group, &handlers, nodes, count);
    run_helper(tasks);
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
    .name = "tm", .start = start, .abandon = group_abandon, .describe = describe};
