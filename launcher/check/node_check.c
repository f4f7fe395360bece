/* Questioning one node for --check: what kind of machine is it, and would each of its programs
 * load there? */
#include "launcher/check/node_check.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/gpu_shares.h"
#include "launcher/ship/load_query.h"
#include "launcher/starter/keeper.h"
#include "launcher/state/node_send.h"
#include "launcher/text/escape.h"

#include <stdlib.h>

/* That is what a container gets unless it asks for more. */
enum { MEBIBYTE = 1024 * 1024, SMALL_SHARED_MEMORY = 64 * MEBIBYTE };

static void close_question(struct node_check *check)
{
    check->questions_open--;
    job_advance(check->node->job);
}

void node_check_note(struct node_check *check, struct finding *findings)
{
    for (const struct finding *finding = findings; finding; finding = finding->next) {
        check->has_warnings |= finding->status == 0;
        if (finding->status != 0 && !check->fault)
            check->fault = finding;
    }
    job_note(check->node->job, check->node->host->name, findings);
}

/* MPI libraries keep their sockets and shared memory in these. noexec does not hinder that. */
static void warn_if_unusable(struct node_check *check, const char *key, const char *state_key)
{
    const char *path = environment_get(&check->facts, key);
    const char *state = environment_get(&check->facts, state_key);
    if (!path || !state || text_equal(state, "ok") || text_equal(state, "noexec"))
        return;
    node_check_note(
        check, finding_as_warning(finding_create(STAGE_CHECK, FINDING_DIRECTORY_UNUSABLE, path,
                                                 "nothing can be stored in %s: %s", path, state)));
}

static void warn_if_shared_memory_is_small(struct node_check *check)
{
    const char *text = environment_get(&check->facts, "shm_size_bytes");
    const unsigned long long size = text ? strtoull(text, NULL, 10) : 0;
    /* A size of 0 means no limit, and one that is full has its warning already. */
    if (size == 0 || size > SMALL_SHARED_MEMORY ||
        text_equal(environment_get(&check->facts, "shm_state"), "full"))
        return;
    struct finding *warning =
        finding_create(STAGE_CHECK, FINDING_SMALL_SHARED_MEMORY, "/dev/shm",
                       "/dev/shm holds only %.3g MiB", (double)size / MEBIBYTE);
    finding_detail(warning, DETAIL_SO, "ranks that share memory may be killed by SIGBUS");
    finding_detail(warning, DETAIL_TRY,
                   "mount -o remount,size=50%% /dev/shm, or a container's --shm-size");
    node_check_note(check, finding_as_warning(warning));
}

static void on_facts(void *context, struct unpack *answer)
{
    struct node_check *check = context;
    check->facts = message_facts_unpack(answer);
    warn_if_unusable(check, "tmpdir", "tmpdir_state");
    warn_if_unusable(check, "shm", "shm_state");
    warn_if_shared_memory_is_small(check);
    close_question(check);
}

static void on_libraries(void *context, struct unpack *answer)
{
    struct node_check *check = context;
    struct node *node = check->node;
    struct diagnosis diagnosis = load_query_read_answer(answer);
    check->listed_libraries(check->context, node, &diagnosis);
    if (diagnosis.library_count == 0 && !diagnosis.findings &&
        node->job->options.apps[0].argv.count)
        diagnosis.findings = finding_create(STAGE_PROGRAM, FINDING_CHECK_INCOMPLETE, "",
                                            "the program could not be examined in time");
    node_check_note(check, diagnosis.findings);
    diagnosis.findings = NULL;
    diagnosis_clear(&diagnosis);
    close_question(check);
}

/* With nothing else to look at, the daemon's own libraries show whether the nodes are alike. */
static void ask_about_daemon(struct node_check *check)
{
    const struct job *job = check->node->job;
    char *keeper = keeper_path(job);
    char *directory = text_directory_name(keeper);
    struct app_options daemon = {.directory = job->options.apps[0].directory};
    list_adopt(&daemon.argv, text_join_path(directory, "minirund"));
    load_query_ask(check->node, DIAGNOSE_LIBRARIES, &daemon, &(struct list){0}, on_libraries,
                   check);
    list_clear(&daemon.argv);
    free(directory);
    free(keeper);
}

/* No rank is placed, so this is as many as the options alone say that the node would get. */
static size_t count_certain_ranks(const struct node *node)
{
    const struct options *options = &node->job->options;
    const struct plan *plan = &node->job->plan;
    if (options->app_count > 1 || options->apps[0].count || options->policy.per_object ||
        plan->pinned.count)
        return 1;
    if (options->policy.per_node)
        return options->policy.per_node;
    size_t slots = 0;
    for (size_t i = 0; i < plan->pool.count; i++)
        slots += plan->pool.entries[i].host == node->id ? plan->pool.entries[i].slots : 0;
    return slots ? slots : 1;
}

static void count_gpus(struct node_check *check)
{
    const struct job *job = check->node->job;
    size_t app = 0;
    while (app < job->options.app_count && !plan_may_run(&job->plan, app, check->node->id))
        app++;
    if (app == job->options.app_count)
        return;
    struct gpu_demand demand = {.node = &check->node->gpus,
                                .is_in_batch_job = job->plan.batch != BATCH_NONE,
                                .per_rank = job->options.gpus_per_rank,
                                .rank_count = count_certain_ranks(check->node)};
    demand.ranks = memory_new(demand.rank_count, sizeof *demand.ranks);
    for (size_t i = 0; i < demand.rank_count; i++)
        demand.ranks[i] = (struct gpu_taker){&job->options.apps[app].environment, ""};
    struct list settings = {0};
    node_check_note(check, gpu_shares_divide(&demand, &settings));
    list_clear(&settings);
    free(demand.ranks);
}

void node_check_start(struct node_check *check)
{
    struct node *node = check->node;
    const struct options *options = &node->job->options;
    check->questions_open = 1;
    if (options->gpus_per_rank)
        count_gpus(check);
    node_ask(node, MESSAGE_FACTS, NO_BODY, on_facts, check);
    /* Where --ship has failed, the same fault would only be found again. */
    for (size_t i = 0; i < options->app_count && !node->failure; i++) {
        const struct app_options *app = &options->apps[i];
        if (!plan_may_run(&node->job->plan, i, node->id))
            continue;
        check->questions_open++;
        if (app->argv.count || options->check_objects.count)
            load_query_ask(node, DIAGNOSE_LOAD_WITH_PLUGINS, app, &options->check_objects,
                           on_libraries, check);
        else
            ask_about_daemon(check);
    }
}

const char *node_check_why_not_rdma(const struct node_check *check)
{
    const struct node *node = check->node;
    if (!node->link || node->transport == TRANSPORT_RDMA)
        return NULL;
    if (node->fallbacks && node->fallbacks->stage == STAGE_RDMA)
        return node->fallbacks->message;
    if (node->starter->is_local)
        return "it is the launch host";
    if (node->job->options.transport != LINK_AUTO)
        return "--transport rules it out";
    if (!RDMA_IS_BUILT)
        return "minirun was built without it";
    return node->job->bootstrap.transports & 1U << TRANSPORT_RDMA
               ? "the node has no device for it"
               : "the launch host has no device for it";
}

void node_check_describe(const struct node_check *check, json_t *object)
{
    json_object_set_new(object, "ok", json_boolean(!check->node->failure && !check->fault));
    json_object_set_new(object, "why_not_rdma", escape_json_text(node_check_why_not_rdma(check)));
    for (size_t i = 0; i < check->facts.count; i++) {
        const char *fact = check->facts.items[i];
        char *key = text_copy_part(fact, environment_name_length(fact));
        const char *value = text_after(fact, "=") ? text_after(fact, "=") : "";
        const bool is_number = text_ends(key, "_bytes") || text_equal(key, "cores");
        json_object_set_new(object, key,
                            is_number ? json_integer(strtoll(value, NULL, 10))
                                      : escape_json_text(value));
        free(key);
    }
    const struct link_probe *probe = &check->probe;
    if (probe->state != LINK_PROBE_DONE)
        return;
    json_object_set_new(object, "peers_by_tcp", json_integer(check->peers_by_tcp));
    json_object_set_new(object, "peers_by_rdma", json_integer(check->peers_by_rdma));
    json_object_set_new(object, "round_trip_seconds", json_real(probe->round_trip));
    json_object_set_new(object, "bytes_per_second",
                        json_integer((json_int_t)probe->bytes_per_second[FROM_NODE]));
    json_object_set_new(object, "clock_offset_seconds", json_real(probe->clock_offset));
}
