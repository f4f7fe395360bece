/* Starting a world takes two messages: MESSAGE_WORLD, which is the same for every node, and
 * MESSAGE_START, which has that node's bindings. */
#include "launcher/world_start.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "common/environment.h"
#include "common/memory.h"
#include "launcher/plan/gpu_shares.h"
#include "launcher/plan/plan_display.h"
#include "launcher/state/node_send.h"
#include "launcher/tools/quick_start.h"
#include "launcher/tools/usage.h"
#include "rdma/rdma_client.h"
#include "rdma/rdma_steer.h"

void world_start_init(struct world_start *common, struct job *job)
{
    *common = (struct world_start){.job = job};
    uint64_t secret = 0;
    randombytes_buf(&secret, sizeof secret);
    snprintf(common->name_stem, sizeof common->name_stem, "%016" PRIx64, secret);
    for (int i = 0; i < START_LIMIT_COUNT; i++) {
        struct rlimit limit = {0};
        getrlimit(start_limit_resources[i], &limit);
        common->limits[i] = limit.rlim_cur;
    }
}

static void send_start(const struct world_start *common, const struct rank_table *table,
                       const struct node *node)
{
    static const uint32_t offers[] = {[PMI_AUTO] = START_OFFER_PMIX | START_OFFER_PMI,
                                      [PMI_PMIX] = START_OFFER_PMIX,
                                      [PMI_PMI1] = START_OFFER_PMI,
                                      [PMI_NONE] = 0};
    const struct options *options = &common->job->options;
    struct start start = {.flags = offers[options->pmi] |
                                   (options->private_topology ? 0 : START_SHARE_TOPOLOGY) |
                                   (options->debug_dlopen ? START_DEBUG_DLOPEN : 0) |
                                   (options->ship ? START_SHIPPED : 0) |
                                   (options->stacks == STACKS_ALWAYS ? START_STACKS_ALWAYS : 0) |
                                   (options->stacks == STACKS_NEVER ? START_STACKS_NEVER : 0) |
                                   (options->pty_rank != START_NO_RANK ? START_PTY : 0) |
                                   (options->signals_deaths ? START_SIGNAL_DEATHS : 0) |
                                   (options->survives_deaths ? START_RAISE_DEATHS : 0),
                          .stdin_rank = table->world.id == 0 ? input_rank(options) : START_NO_RANK,
                          .environment = common->environment,
                          .defaults = common->defaults,
                          .mpi_interface = options->mpi_interface,
                          .bindings = table->bindings[node->id]};
    if (table->world.id == 0 && common->gpu_settings)
        start.rank_settings = common->gpu_settings[node->id];
    for (int i = 0; i < START_LIMIT_COUNT; i++)
        start.limits[i] = common->limits[i];
    console_describe(common->job->parts.console, &start);
    node_send(node, MESSAGE_START, message_start_pack(&start));
}

/* A node that was started for a later world has yet to hear of the earlier ones. */
static void catch_up(const struct world_start *common, struct node *node)
{
    for (const struct rank_table *table = NULL; (table = rank_table_next_untold(node));) {
        node_send(node, MESSAGE_WORLD, message_world_pack(&table->world));
        send_start(common, table, node);
    }
}

static struct rank_table *add_world(const struct world_start *common, struct placement *placement)
{
    struct job *job = common->job;
    for (struct node *node = job->nodes; node < job->nodes + job->node_count; node++)
        if (node->state == NODE_READY)
            catch_up(common, node);

    struct rank_table *table = rank_table_create(job, placement, common->name_stem);
    console_add_world(job->parts.console, &table->world);
    usage_add_world(job->parts.usage, &table->world);
    return table;
}

static void start_world(const struct world_start *common, struct rank_table *table)
{
    struct job *job = common->job;
    exchange_add_world(job->parts.exchange, &table->world);
    rank_table_mark_started(table);

    node_broadcast(job, MESSAGE_WORLD, message_world_pack(&table->world));
    for (struct node *node = job->nodes; node < job->nodes + job->node_count; node++)
        if (node->state == NODE_READY)
            send_start(common, rank_table_next_untold(node), node);
}

struct rank_table *world_start(const struct world_start *common, struct placement *placement)
{
    struct rank_table *table = add_world(common, placement);
    start_world(common, table);
    return table;
}

static void steer_from_broken_verbs(struct job *job, struct list *environment)
{
    const char *choice = rdma_steer_choice_for_ranks(&job->forwarding.variables);
    for (size_t i = 0; i < job->options.app_count && !choice; i++)
        choice = rdma_steer_choice_for_ranks(&job->options.apps[i].environment);
    if (!choice)
        choice = rdma_steer_choice_for_daemons(&job->forwarding.daemon_variables);

    bool is_proven = false;
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        is_proven |= rdma_client_blames_libraries(node->broken_verbs);
        if (node->broken_verbs)
            job_note(job, node->host->name, rdma_steer_warning(node->broken_verbs, choice));
    }
    if (is_proven && !choice)
        rdma_steer_add_variables(environment);
}

/* Open MPI never uses the loopback interface unasked, and a laptop may have no other. */
static void join_pretend_nodes(const struct job *job, struct list *defaults)
{
    bool is_chosen = job->options.mpi_interface != NULL;
    for (size_t i = 0; i < job->options.app_count; i++)
        is_chosen |= environment_get(&job->options.apps[i].environment,
                                     "OMPI_MCA_btl_tcp_if_exclude") != NULL;
    if (job->options.launcher == LAUNCHER_LOCAL && job->node_count > 1 && !is_chosen &&
        !environment_get(&job->forwarding.variables, "OMPI_MCA_btl_tcp_if_exclude"))
        list_add(defaults, "OMPI_MCA_btl_tcp_if_include=lo");
}

static void start_input(const struct rank_table *table)
{
    const struct job *job = table->job;
    const uint32_t rank = input_rank(&job->options);
    if (rank >= table->world.size)
        return;
    const struct node *node = rank_table_node_of(&table->ranks[rank]);
    if (!node->starter->is_local || !input_can_be_inherited(&job->options))
        input_start(job->parts.input, node->id);
}

/* Notes a failure for each node that has too few. */
static struct list *divide_gpus(struct job *job, const struct placement *placement)
{
    const struct world *world = &placement->world;
    struct gpu_demand *demands = memory_new(job->node_count, sizeof *demands);
    for (uint32_t rank = 0; rank < world->size; rank++) {
        struct gpu_demand *demand = &demands[world->node_of[rank]];
        demand->ranks = memory_grow(demand->ranks, demand->rank_count, sizeof *demand->ranks);
        demand->ranks[demand->rank_count++] =
            (struct gpu_taker){&world->apps[world_app_of(world, rank)].environment,
                               placement->bindings.count ? placement->bindings.items[rank] : ""};
    }
    struct list *settings = memory_new(job->node_count, sizeof *settings);
    for (uint32_t i = 0; i < job->node_count; i++) {
        demands[i].node = &job->nodes[i].gpus;
        demands[i].is_in_batch_job = job->plan.batch != BATCH_NONE;
        demands[i].per_rank = job->options.gpus_per_rank;
        job_note(job, job->nodes[i].host->name, gpu_shares_divide(&demands[i], &settings[i]));
        free(demands[i].ranks);
    }
    free(demands);
    return settings;
}

struct rank_table *world_start_place_first(struct world_start *common)
{
    struct job *job = common->job;
    if (!job->options.never_steer)
        steer_from_broken_verbs(job, &common->environment);
    if (job->options.starts_quickly)
        common->defaults = quick_start_choose_settings(job);
    join_pretend_nodes(job, &common->defaults);

    struct error error;
    struct placement placement = {0};
    const bool placed = plan_place(&job->plan, &placement, &error) == 0;
    job_note_plan_warnings(job);
    if (!placed) {
        job_note(job, NULL, finding_create(STAGE_USAGE, FINDING_USAGE, "", "%s", error.text));
        return NULL;
    }
    if (job->options.gpus_per_rank)
        common->gpu_settings = divide_gpus(job, &placement);
    if (job->doomed) {
        world_clear(&placement.world);
        list_clear(&placement.bindings);
        return NULL;
    }
    struct buffer display = {0};
    plan_describe(&display, &job->plan, &placement, job->options.displays);
    console_print(job->parts.console, STREAM_STDERR, buffer_text(&display));
    buffer_clear(&display);
    return add_world(common, &placement);
}

void world_start_first(const struct world_start *common, struct rank_table *table)
{
    start_world(common, table);
    start_input(table);
    job_say_warnings(common->job);
}
