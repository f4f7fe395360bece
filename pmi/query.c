/* What a rank may ask about its job. Any other key is left unanswered, and the status says so. */
#include "pmi/query.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "pmi/info.h"
#include "pmi/spawn_request.h"

#include <stdlib.h>

/* libpmix 5 names them PMIX_QUERY_RESOLVE_*. */
#define RESOLVE_NODES "pmix.qry.node"
#define RESOLVE_PEERS "pmix.qry.peers"

/* One key of a query. */
struct question {
    const struct server_worlds *worlds;
    const char *key;
    const struct world *world; /* NULL if it names one that the job does not have */
    bool names_world;          /* if not, `world` is the caller's */
    const char *process_set;   /* or NULL */
    const char *host;          /* or NULL */
    const struct buffer *processes;
};

static void add_joined(void *list, const char *key, struct list *names)
{
    char *text = list_join(names, ",");
    info_add_text(list, key, text);
    free(text);
    list_clear(names);
}

static bool answer_namespaces(const struct question *question, void *list)
{
    struct list names = {0};
    for (size_t i = 0; i < question->worlds->count; i++)
        list_add(&names, question->worlds->each[i]->world->name);
    add_joined(list, question->key, &names);
    return true;
}

static bool answer_namespace_info(const struct question *question, void *list)
{
    void *all = pmix.Info_list_start();
    for (size_t i = 0; i < question->worlds->count; i++) {
        const struct world *world = question->worlds->each[i]->world;
        char *command = list_join(&world->apps[0].argv, " ");
        void *one = pmix.Info_list_start();
        info_add_text(one, PMIX_NSPACE, world->name);
        info_add_text(one, PMIX_CMD_LINE, command);
        info_add_list(all, PMIX_JOB_INFO, one);
        free(command);
    }
    info_add_list(list, question->key, all);
    return true;
}

static bool answer_size(const struct question *question, void *list)
{
    if (question->world)
        info_add_number(list, question->key, question->world->size);
    return question->world != NULL;
}

static pmix_proc_info_t describe_process(const struct world *world,
                                         const struct message_process *process)
{
    const uint32_t rank = process->id.rank;
    return (pmix_proc_info_t){.proc = libpmix_proc(world->name, rank),
                              .hostname = world->node_names.items[world->node_of[rank]],
                              .executable_name =
                                  world->apps[world_app_of(world, rank)].argv.items[0],
                              .pid = process->pid,
                              .exit_code = process->status,
                              .state = process->has_ended ? PMIX_PROC_STATE_TERMINATED
                                       : process->pid     ? PMIX_PROC_STATE_RUNNING
                                                          : PMIX_PROC_STATE_LAUNCH_UNDERWAY};
}

static int by_rank(const void *one, const void *other)
{
    return (int)((const pmix_proc_info_t *)one)->proc.rank -
           (int)((const pmix_proc_info_t *)other)->proc.rank;
}

static bool answer_processes(const struct question *question, void *list)
{
    const struct world *world = question->world;
    if (!world)
        return false;
    const bool wants_all = text_equal(question->key, PMIX_QUERY_PROC_TABLE);
    pmix_proc_info_t *table = NULL;
    size_t count = 0;
    for (struct unpack in = unpack_buffer(question->processes); in.left > 0 && !in.failed;) {
        const struct message_process process = message_process_unpack(&in);
        if (process.id.world != world->id || process.id.rank >= world->size ||
            (!wants_all && world->node_of[process.id.rank] != question->worlds->node))
            continue;
        table = memory_grow(table, count, sizeof *table);
        table[count++] = describe_process(world, &process);
    }
    if (table)
        qsort(table, count, sizeof *table, by_rank);
    pmix.Info_list_add(list, question->key, &(pmix_data_array_t){PMIX_PROC_INFO, count, table},
                       PMIX_DATA_ARRAY);
    free(table);
    return true;
}

static bool is_to_be_resolved(const struct question *question, const struct world *world)
{
    return !question->names_world || world == question->world;
}

/* Left to itself, libpmix 5.0.8 looks up a name that it has not initialised. */
static bool answer_nodes(const struct question *question, void *list)
{
    const struct list *node_names = &question->worlds->each[0]->world->node_names;
    bool *is_listed = memory_new(node_names->count, sizeof *is_listed);
    struct list names = {0};
    for (size_t i = 0; i < question->worlds->count; i++) {
        const struct world *world = question->worlds->each[i]->world;
        for (uint32_t rank = 0; is_to_be_resolved(question, world) && rank < world->size; rank++) {
            if (!is_listed[world->node_of[rank]])
                list_add(&names, node_names->items[world->node_of[rank]]);
            is_listed[world->node_of[rank]] = true;
        }
    }
    free(is_listed);
    if (names.count == 0)
        return false;
    add_joined(list, question->key, &names);
    return true;
}

static bool answer_peers(const struct question *question, void *list)
{
    const struct list *names = &question->worlds->each[0]->world->node_names;
    const char *host = question->host ? question->host : names->items[question->worlds->node];
    if (!list_contains(names, host) || (question->names_world && !question->world))
        return false;
    pmix_proc_t *peers = NULL;
    size_t count = 0;
    for (size_t i = 0; i < question->worlds->count; i++) {
        const struct world *world = question->worlds->each[i]->world;
        for (uint32_t rank = 0; is_to_be_resolved(question, world) && rank < world->size; rank++) {
            if (!text_equal(names->items[world->node_of[rank]], host))
                continue;
            peers = memory_grow(peers, count, sizeof *peers);
            peers[count++] = libpmix_proc(world->name, rank);
        }
    }
    pmix.Info_list_add(list, question->key, &(pmix_data_array_t){PMIX_PROC, count, peers},
                       PMIX_DATA_ARRAY);
    free(peers);
    return true;
}

/* Only the first world's programs can be given a set. */
static struct list list_process_sets(const struct server_worlds *worlds)
{
    const struct world *world = worlds->each[0]->world;
    struct list names = {0};
    for (uint32_t i = 0; i < world->app_count; i++)
        if (world_hint(&world->apps[i], HINT_PROCESS_SET))
            list_add_unique(&names, world_hint(&world->apps[i], HINT_PROCESS_SET));
    return names;
}

static bool answer_set_count(const struct question *question, void *list)
{
    struct list names = list_process_sets(question->worlds);
    pmix.Info_list_add(list, question->key, &names.count, PMIX_SIZE);
    list_clear(&names);
    return true;
}

static bool answer_set_names(const struct question *question, void *list)
{
    struct list names = list_process_sets(question->worlds);
    add_joined(list, question->key, &names);
    return true;
}

static bool answer_set_members(const struct question *question, void *list)
{
    const struct world *world = question->worlds->each[0]->world;
    pmix_proc_t *members = NULL;
    size_t count = 0;
    for (uint32_t rank = 0; question->process_set && rank < world->size; rank++) {
        if (!text_equal(world_hint(&world->apps[world_app_of(world, rank)], HINT_PROCESS_SET),
                        question->process_set))
            continue;
        members = memory_grow(members, count, sizeof *members);
        members[count++] = libpmix_proc(world->name, rank);
    }
    if (count > 0)
        pmix.Info_list_add(list, question->key, &(pmix_data_array_t){PMIX_PROC, count, members},
                           PMIX_DATA_ARRAY);
    free(members);
    return count > 0;
}

static bool answer_spawn_support(const struct question *question, void *list)
{
    struct list directives = {0};
    spawn_request_list_supported(&directives);
    add_joined(list, question->key, &directives);
    return true;
}

static const struct {
    const char *key;
    bool (*answer)(const struct question *question, void *list);
} answers[] = {
    {PMIX_QUERY_NAMESPACES, answer_namespaces},
    {PMIX_QUERY_NAMESPACE_INFO, answer_namespace_info},
    {PMIX_JOB_SIZE, answer_size},
    {PMIX_QUERY_PROC_TABLE, answer_processes},
    {PMIX_QUERY_LOCAL_PROC_TABLE, answer_processes},
    {RESOLVE_NODES, answer_nodes},
    {RESOLVE_PEERS, answer_peers},
    {PMIX_QUERY_NUM_PSETS, answer_set_count},
    {PMIX_QUERY_PSET_NAMES, answer_set_names},
    {PMIX_QUERY_PSET_MEMBERSHIP, answer_set_members},
    {PMIX_QUERY_SPAWN_SUPPORT, answer_spawn_support},
};

static bool answer(const struct question *question, void *list)
{
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        if (text_equal(answers[i].key, question->key))
            return answers[i].answer(question, list);
    return false;
}

bool query_needs_processes(const pmix_query_t *queries, size_t count)
{
    for (const pmix_query_t *query = queries; query < queries + count; query++)
        for (char **key = query->keys; key && *key; key++)
            if (text_matches(*key, PMIX_QUERY_PROC_TABLE " " PMIX_QUERY_LOCAL_PROC_TABLE))
                return true;
    return false;
}

void query_answer(const struct server_worlds *worlds, const char *caller,
                  const pmix_query_t *queries, size_t count, const struct buffer *processes,
                  pmix_info_cbfunc_t give, void *context)
{
    void *list = pmix.Info_list_start();
    size_t asked = 0;
    size_t answered = 0;
    for (const pmix_query_t *query = queries; query < queries + count; query++) {
        const char *name = info_find_text(query->qualifiers, query->nqual, PMIX_NSPACE);
        const struct server_world *local = worlds_find(worlds, name ? name : caller);
        if (!local && !name) /* libpmix 4 does not say who asks */
            local = worlds->each[0];
        struct question question = {
            .worlds = worlds,
            .world = local ? local->world : NULL,
            .names_world = name && *name,
            .host = info_find_text(query->qualifiers, query->nqual, PMIX_HOSTNAME),
            .process_set = info_find_text(query->qualifiers, query->nqual, PMIX_PSET_NAME),
            .processes = processes};
        for (char **key = query->keys; key && *key; key++, asked++) {
            question.key = *key;
            answered += answer(&question, list);
        }
    }
    info_give(answered == 0      ? PMIX_ERR_NOT_FOUND
              : answered < asked ? PMIX_ERR_PARTIAL_SUCCESS
                                 : PMIX_SUCCESS,
              list, give, context);
}
