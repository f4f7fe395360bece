/* Describes a world to libpmix. */
#include "pmi/namespace.h"

#include "common/memory.h"
#include "common/text.h"
#include "pmi/info.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_COMMAND_FOR_EACH_RANK = 1024 };

/* Tells the library which caches and packages a bound rank shares with its neighbours. */
static void add_locality(void *list, const char *cpus)
{
    pmix_cpuset_t set = {.source = "hwloc", .bitmap = hwloc_bitmap_alloc()};
    char *locality = NULL;
    hwloc_bitmap_list_sscanf(set.bitmap, cpus);
    if (pmix.server_generate_locality_string(&set, &locality) == PMIX_SUCCESS && locality)
        info_add_text(list, PMIX_LOCALITY_STRING, locality);
    char *described = text_format("hwloc:%s", cpus);
    info_add_text(list, PMIX_CPUSET, described);
    free(described);
    free(locality);
    hwloc_bitmap_free(set.bitmap);
}

static void add_app(void *list, const struct app *app, pmix_rank_t leader, size_t longest_command)
{
    char *command = list_join(&app->argv, " ");
    info_add_number(list, PMIX_APP_SIZE, app->count);
    info_add_rank(list, PMIX_APPLDR, leader);
    info_add_text(list, PMIX_WDIR, app->directory);
    if (strlen(command) <= longest_command)
        info_add_text(list, PMIX_APP_ARGV, command);
    free(command);
}

/* Open MPI 5 fills MPI_INFO_ENV from the two lists. */
static void add_apps(void *list, const struct world *world)
{
    struct buffer sizes = {0};
    struct buffer leaders = {0};
    pmix_rank_t leader = 0;
    for (uint32_t i = 0; i < world->app_count; leader += world->apps[i++].count) {
        const struct app *app = &world->apps[i];
        void *data = pmix.Info_list_start();
        info_add_number(data, PMIX_APPNUM, i);
        add_app(data, app, leader, SIZE_MAX);
        if (world_hint(app, HINT_PROCESS_SET)) {
            info_add_text(data, PMIX_PSET_NAME, world_hint(app, HINT_PROCESS_SET));
            info_add_ranks(data, PMIX_PSET_MEMBERS, world->name, leader, app->count);
        }
        info_add_list(list, PMIX_APP_INFO_ARRAY, data);
        buffer_format(&sizes, "%s%u", i ? " " : "", app->count);
        buffer_format(&leaders, "%s%u", i ? " " : "", leader);
    }
    info_add_number(list, PMIX_JOB_NUM_APPS, world->app_count);
    info_add_text(list, "OMPI_APP_SIZES", buffer_text(&sizes));
    info_add_text(list, "OMPI_FIRST_RANKS", buffer_text(&leaders));
    buffer_clear(&sizes);
    buffer_clear(&leaders);
}

static void add_parent(void *list, const struct world *world)
{
    if (!*world->parent)
        return;
    const pmix_proc_t parent = libpmix_proc(world->parent, world->parent_rank);
    info_add_flag(list, PMIX_SPAWNED);
    pmix.Info_list_add(list, PMIX_PARENT_ID, &parent, PMIX_PROC);
}

/* The nodes that a world uses, numbered in the order of their first ranks. */
struct node_use {
    uint32_t number;
    uint16_t rank_count;
    struct buffer ranks;
};

static void add_rank_directory(void *list, const char *world_directory, pmix_rank_t rank)
{
    char *directory = text_format("%s/%u", world_directory, rank);
    if (mkdir(directory, S_IRWXU) == 0)
        info_add_text(list, PMIX_PROCDIR, directory);
    free(directory);
}

static pmix_rank_t rank_in_app(const struct world *world, pmix_rank_t rank)
{
    for (const struct app *app = world->apps; rank >= app->count; app++)
        rank -= app->count;
    return rank;
}

static void add_rank(void *list, const struct server_world *local, pmix_rank_t rank,
                     const struct node_use *node, bool is_local)
{
    const struct world *world = local->world;
    const uint16_t node_rank =
        (uint16_t)(node->rank_count + (is_local ? local->first_node_rank : 0));
    void *data = pmix.Info_list_start();
    info_add_rank(data, PMIX_RANK, rank);
    info_add_rank(data, PMIX_GLOBAL_RANK, world->first_global_rank + rank);
    info_add_rank(data, PMIX_APP_RANK, rank_in_app(world, rank));
    pmix.Info_list_add(data, PMIX_LOCAL_RANK, &node->rank_count, PMIX_UINT16);
    pmix.Info_list_add(data, PMIX_NODE_RANK, &node_rank, PMIX_UINT16);
    info_add_number(data, PMIX_APPNUM, world_app_of(world, rank));
    info_add_number(data, PMIX_NODEID, node->number);
    info_add_number(data, PMIX_REINCARNATION, 0);
    add_parent(data, world);
    /* A client of libpmix 4 does not get from a rank to its app. Every client holds a copy of
     * each rank's keys, so only this node's ranks repeat the app's. */
    if (is_local)
        add_app(data, &world->apps[world_app_of(world, rank)], rank - rank_in_app(world, rank),
                LONGEST_COMMAND_FOR_EACH_RANK);
    if (is_local && *local->ranks[node->rank_count].cpus)
        add_locality(data, local->ranks[node->rank_count].cpus);
    if (is_local && local->directory)
        add_rank_directory(data, local->directory, rank);
    info_add_list(list, PMIX_PROC_DATA, data);
}

/* libpmix derives a node's other keys from the maps. */
static void add_node(void *list, const char *name, uint32_t number, uint32_t size)
{
    void *data = pmix.Info_list_start();
    info_add_text(data, PMIX_HOSTNAME, name);
    info_add_number(data, PMIX_NODEID, number);
    info_add_number(data, PMIX_NODE_SIZE, size);
    info_add_list(list, PMIX_NODE_INFO_ARRAY, data);
}

static void add_ranks_and_maps(void *list, const struct server_world *local, uint32_t own_node)
{
    const struct world *world = local->world;
    struct node_use *nodes = memory_new(world->node_names.count, sizeof *nodes);
    uint32_t *used = memory_new(world->node_names.count, sizeof *used);
    uint32_t used_count = 0;
    for (uint32_t rank = 0; rank < world->size; rank++) {
        struct node_use *node = &nodes[world->node_of[rank]];
        if (node->rank_count == 0) {
            node->number = used_count;
            used[used_count++] = world->node_of[rank];
        }
        add_rank(list, local, rank, node, world->node_of[rank] == own_node);
        buffer_format(&node->ranks, "%s%u", node->rank_count++ ? "," : "", rank);
    }
    struct buffer node_map = {0};
    struct buffer rank_map = {0};
    for (uint32_t i = 0; i < used_count; i++) {
        add_node(list, world->node_names.items[used[i]], i,
                 used[i] == own_node ? local->node_size : nodes[used[i]].rank_count);
        buffer_format(&node_map, "%s%s", i ? "," : "", world->node_names.items[used[i]]);
        buffer_format(&rank_map, "%s%s", i ? ";" : "", buffer_text(&nodes[used[i]].ranks));
        buffer_clear(&nodes[used[i]].ranks);
    }
    info_add_text(list, PMIX_NODE_MAP, buffer_text(&node_map));
    info_add_text(list, PMIX_PROC_MAP, buffer_text(&rank_map));
    buffer_clear(&node_map);
    buffer_clear(&rank_map);
    free(used);
    free(nodes);
}

static void add_own_node(void *list, const struct server_world *local,
                         const struct server_setup *setup)
{
    pmix_proc_t *procs = memory_new(local->rank_count, sizeof *procs);
    for (uint32_t i = 0; i < local->rank_count; i++)
        procs[i] = libpmix_proc(local->world->name, local->ranks[i].number);
    pmix.Info_list_add(list, PMIX_LOCAL_PROCS,
                       &(pmix_data_array_t){PMIX_PROC, local->rank_count, procs}, PMIX_DATA_ARRAY);
    free(procs);
    const uint64_t memory = hwloc_get_root_obj(setup->topology())->total_memory;
    pmix.Info_list_add(list, PMIX_AVAIL_PHYS_MEMORY, &memory, PMIX_UINT64);
    /* Open MPI 5 yields the CPU if the key is there at all, whatever its value. */
    if (local->oversubscribed)
        info_add_flag(list, PMIX_NODE_OVERSUBSCRIBED);
    if (local->directory) {
        mkdir(local->directory, S_IRWXU);
        info_add_text(list, PMIX_TMPDIR, setup->directory);
        info_add_text(list, PMIX_NSDIR, local->directory);
        /* The directory is ours to remove: a rank that did so would take it from the others. */
        info_add_flag(list, PMIX_TDIR_RMCLEAN);
    }
}

/* libpmix keeps the first to itself. It passes on to clients what is in the job's array. */
static void add_session(void *list)
{
    info_add_number(list, PMIX_SESSION_ID, 0);
    void *data = pmix.Info_list_start();
    info_add_number(data, PMIX_SESSION_ID, 0);
    info_add_list(list, PMIX_JOB_INFO_ARRAY, data);
}

static void *describe(const struct server_world *local, const struct server_setup *setup)
{
    const struct world *world = local->world;
    void *list = pmix.Info_list_start();
    info_add_text(list, PMIX_JOBID, world->name);
    add_session(list);
    info_add_text(list, PMIX_SERVER_NSPACE, setup->job_name);
    info_add_rank(list, PMIX_SERVER_RANK, setup->node);
    info_add_number(list, PMIX_JOB_SIZE, world->size);
    info_add_number(list, PMIX_UNIV_SIZE, world->universe_size);
    info_add_number(list, PMIX_MAX_PROCS, world->universe_size);
    info_add_rank(list, PMIX_NPROC_OFFSET, world->first_global_rank);
    info_add_text(list, PMIX_MAPBY, world->policy.items[POLICY_MAPPING]);
    info_add_text(list, PMIX_RANKBY, world->policy.items[POLICY_RANKING]);
    info_add_text(list, PMIX_BINDTO, world->policy.items[POLICY_BINDING]);
    add_parent(list, world);
    if (local->rank_count > 0)
        add_own_node(list, local, setup);
    add_apps(list, world);
    add_ranks_and_maps(list, local, setup->node);
    return list;
}

static bool succeeded(pmix_status_t status)
{
    return status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED;
}

int namespace_register(const struct server_world *local, const struct server_setup *setup,
                       struct error *error)
{
    pmix_data_array_t *info = info_finish(describe(local, setup));
    pmix_proc_t proc = libpmix_proc(local->world->name, PMIX_RANK_WILDCARD);
    pmix_status_t status = pmix.server_register_nspace(proc.nspace, (int)local->rank_count,
                                                       info->array, info->size, NULL, NULL);
    info_release(info);
    for (uint32_t i = 0; i < local->rank_count && succeeded(status); i++) {
        proc.rank = local->ranks[i].number;
        status = pmix.server_register_client(&proc, geteuid(), getegid(), NULL, NULL, NULL);
    }
    if (!succeeded(status))
        return error_set(error, "libpmix does not accept the job: %s", pmix.Error_string(status));
    return 0;
}
