/* Describes a world to libpmix. */
#include "pmi/namespace.h"

#include "common/memory.h"
#include "common/text.h"

#include <pmix.h>
#include <pmix_server.h>
#include <stdlib.h>
#include <unistd.h>

static void add_number(void *list, const char *key, uint32_t number)
{
    PMIx_Info_list_add(list, key, &number, PMIX_UINT32);
}

static void add_text(void *list, const char *key, const char *text)
{
    PMIx_Info_list_add(list, key, text, PMIX_STRING);
}

/* Takes over `inner`. */
static void add_list(void *list, const char *key, void *inner)
{
    pmix_data_array_t array;
    PMIx_Info_list_convert(inner, &array);
    PMIx_Info_list_release(inner);
    PMIx_Info_list_add(list, key, &array, PMIX_DATA_ARRAY);
    PMIX_DATA_ARRAY_DESTRUCT(&array);
}

/* Tells the library which caches and packages a bound rank shares with its neighbours. */
static void add_locality(void *list, const char *cpus)
{
    pmix_cpuset_t set = {.source = "hwloc", .bitmap = hwloc_bitmap_alloc()};
    char *locality = NULL;
    hwloc_bitmap_list_sscanf(set.bitmap, cpus);
    if (PMIx_server_generate_locality_string(&set, &locality) == PMIX_SUCCESS && locality)
        add_text(list, PMIX_LOCALITY_STRING, locality);
    char *described = text_format("hwloc:%s", cpus);
    add_text(list, PMIX_CPUSET, described);
    free(described);
    free(locality);
    hwloc_bitmap_free(set.bitmap);
}

static void add_apps(void *list, const struct world *world)
{
    add_number(list, PMIX_JOB_NUM_APPS, world->app_count);
    pmix_rank_t leader = 0;
    for (uint32_t i = 0; i < world->app_count; i++) {
        char *command = list_join(&world->apps[i].argv, " ");
        void *app = PMIx_Info_list_start();
        add_number(app, PMIX_APPNUM, i);
        add_number(app, PMIX_APP_SIZE, world->apps[i].count);
        PMIx_Info_list_add(app, PMIX_APPLDR, &leader, PMIX_PROC_RANK);
        add_text(app, PMIX_WDIR, world->apps[i].directory);
        add_text(app, PMIX_APP_ARGV, command);
        add_list(list, PMIX_APP_INFO_ARRAY, app);
        free(command);
        leader += world->apps[i].count;
    }
}

/* The nodes that a world uses, numbered in the order of their first ranks. */
struct node_use {
    uint32_t number;
    uint16_t rank_count;
    struct buffer ranks;
};

static void add_rank(void *list, const struct server_world *local, pmix_rank_t rank,
                     const struct node_use *node, bool is_local)
{
    void *data = PMIx_Info_list_start();
    PMIx_Info_list_add(data, PMIX_RANK, &rank, PMIX_PROC_RANK);
    PMIx_Info_list_add(data, PMIX_GLOBAL_RANK, &rank, PMIX_PROC_RANK);
    PMIx_Info_list_add(data, PMIX_LOCAL_RANK, &node->rank_count, PMIX_UINT16);
    PMIx_Info_list_add(data, PMIX_NODE_RANK, &node->rank_count, PMIX_UINT16);
    add_number(data, PMIX_APPNUM, world_app_of(local->world, rank));
    add_number(data, PMIX_NODEID, node->number);
    if (is_local && *local->ranks[node->rank_count].cpus)
        add_locality(data, local->ranks[node->rank_count].cpus);
    add_list(list, PMIX_PROC_DATA, data);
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
        buffer_format(&node_map, "%s%s", i ? "," : "", world->node_names.items[used[i]]);
        buffer_format(&rank_map, "%s%s", i ? ";" : "", buffer_text(&nodes[used[i]].ranks));
        buffer_clear(&nodes[used[i]].ranks);
    }
    add_text(list, PMIX_NODE_MAP, buffer_text(&node_map));
    add_text(list, PMIX_PROC_MAP, buffer_text(&rank_map));
    buffer_clear(&node_map);
    buffer_clear(&rank_map);
    free(used);
    free(nodes);
}

static void *describe(const struct server_world *local, const struct server_setup *setup)
{
    const struct world *world = local->world;
    void *list = PMIx_Info_list_start();
    add_text(list, PMIX_JOBID, world->name);
    add_number(list, PMIX_JOB_SIZE, world->size);
    add_number(list, PMIX_UNIV_SIZE, world->universe_size);
    add_number(list, PMIX_MAX_PROCS, world->universe_size);
    PMIx_Info_list_add(list, PMIX_NODE_OVERSUBSCRIBED, &local->oversubscribed, PMIX_BOOL);
    if (*setup->directory) {
        add_text(list, PMIX_TMPDIR, setup->directory);
        add_text(list, PMIX_NSDIR, setup->directory);
        /* The directory is ours to remove: a rank that did so would take it from the others. */
        PMIx_Info_list_add(list, PMIX_TDIR_RMCLEAN, &(bool){true}, PMIX_BOOL);
    }
    if (*world->parent) {
        pmix_proc_t parent;
        PMIX_LOAD_PROCID(&parent, world->parent, world->parent_rank);
        PMIx_Info_list_add(list, PMIX_SPAWNED, &(bool){true}, PMIX_BOOL);
        PMIx_Info_list_add(list, PMIX_PARENT_ID, &parent, PMIX_PROC);
    }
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
    void *list = describe(local, setup);
    pmix_data_array_t info;
    PMIx_Info_list_convert(list, &info);
    PMIx_Info_list_release(list);
    pmix_proc_t proc;
    PMIX_LOAD_PROCID(&proc, local->world->name, PMIX_RANK_WILDCARD);
    pmix_status_t status = PMIx_server_register_nspace(proc.nspace, (int)local->rank_count,
                                                       info.array, info.size, NULL, NULL);
    PMIX_DATA_ARRAY_DESTRUCT(&info);
    for (uint32_t i = 0; i < local->rank_count && succeeded(status); i++) {
        proc.rank = local->ranks[i].number;
        status = PMIx_server_register_client(&proc, geteuid(), getegid(), NULL, NULL, NULL);
    }
    if (!succeeded(status))
        return error_set(error, "libpmix does not accept the job: %s", PMIx_Error_string(status));
    return 0;
}
