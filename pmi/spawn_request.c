/* Open MPI turns the info keys of MPI_Comm_spawn into PMIx directives. Here they get their names
 * back, and launcher/spawn_hints.c decides which are honoured. */
#include "pmi/spawn_request.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "pmi/values.h"

#include <stdlib.h>

static const struct {
    const char *directive;
    const char *hint;
} names[] = {
    {PMIX_WDIR, "wdir"},
    {PMIX_HOST, "host"},
    {PMIX_ADD_HOST, "add-host"},
    {PMIX_HOSTFILE, "hostfile"},
    {PMIX_ADD_HOSTFILE, "add-hostfile"},
    {PMIX_PREFIX, "ompi_prefix"},
    {PMIX_MAPBY, "map_by"},
    {PMIX_PPR, "ppr"},
    {PMIX_RANKBY, "rank_by"},
    {PMIX_BINDTO, "bind_to"},
    {PMIX_CPU_LIST, "cpu_list"},
    {PMIX_PRELOAD_BIN, "ompi_preload_binary"},
    {PMIX_PRELOAD_FILES, "ompi_preload_files"},
    {PMIX_DISPLAY_MAP, "display_map"},
    {PMIX_SET_SESSION_CWD, "PMIX_SET_SESSION_CWD"},
    {PMIX_PREPEND_ENVAR, "PMIX_PREPEND_ENVAR"},
    {PMIX_APPEND_ENVAR, "PMIX_APPEND_ENVAR"},
    {PMIX_UNSET_ENVAR, "PMIX_UNSET_ENVAR"},
    {PMIX_PSET_NAME, "PMIX_PSET_NAME"},
    {PMIX_CPUS_PER_PROC, "PMIX_CPUS_PER_PROC"},
    {PMIX_NO_PROCS_ON_HEAD, "PMIX_NO_PROCS_ON_HEAD"},
    {PMIX_NO_OVERSUBSCRIBE, "PMIX_NO_OVERSUBSCRIBE"},
    {PMIX_RUNTIME_OPTIONS, "PMIX_RUNTIME_OPTIONS"},
    {PMIX_JOB_RECOVERABLE, "PMIX_JOB_RECOVERABLE"},
    {PMIX_JOB_CONTINUOUS, "PMIX_JOB_CONTINUOUS"},
    {PMIX_MAX_RESTARTS, "PMIX_MAX_RESTARTS"},
    {PMIX_EXEC_AGENT, "PMIX_EXEC_AGENT"},
    {PMIX_INDEX_ARGV, "PMIX_INDEX_ARGV"},
    {PMIX_TIMEOUT, "PMIX_TIMEOUT"},
    {PMIX_JOB_TIMEOUT, "PMIX_JOB_TIMEOUT"},
    {PMIX_SPAWN_TIMEOUT, "PMIX_SPAWN_TIMEOUT"},
    {PMIX_DEBUG_STOP_ON_EXEC, "PMIX_DEBUG_STOP_ON_EXEC"},
    {PMIX_DEBUG_STOP_IN_INIT, "PMIX_DEBUG_STOP_IN_INIT"},
    {PMIX_DEBUG_STOP_IN_APP, "PMIX_DEBUG_STOP_IN_APP"},
    {PMIX_DEBUGGER_DAEMONS, "PMIX_DEBUGGER_DAEMONS"},
    {PMIX_IOF_OUTPUT_TO_FILE, "PMIX_IOF_OUTPUT_TO_FILE"},
    {PMIX_IOF_OUTPUT_TO_DIRECTORY, "PMIX_IOF_OUTPUT_TO_DIRECTORY"},
    {PMIX_IOF_TAG_OUTPUT, "PMIX_IOF_TAG_OUTPUT"},
    {PMIX_IOF_MERGE_STDERR_STDOUT, "PMIX_IOF_MERGE_STDERR_STDOUT"},
};

#define SUPPORTED                                                                                  \
    PMIX_HOST " " PMIX_HOSTFILE " " PMIX_WDIR " " PMIX_PREFIX " " PMIX_MAPBY " " PMIX_PPR          \
              " " PMIX_SET_ENVAR " " PMIX_ADD_ENVAR " " PMIX_COLOCATE_PROCS                        \
              " " PMIX_COLOCATE_NPERNODE " " PMIX_COLOCATE_NPERPROC " " PMIX_NOTIFY_COMPLETION

void spawn_request_list_supported(struct list *directives)
{
    list_split(directives, SUPPORTED, " ");
}

static void read_colocation(struct app *app, const pmix_info_t *info)
{
    const pmix_value_t *value = &info->value;
    if (value->type == PMIX_UINT16 && text_equal(info->key, PMIX_COLOCATE_NPERNODE))
        environment_set(&app->hints, HINT_BESIDE_PER_NODE, "%u", value->data.uint16);
    if (value->type == PMIX_UINT16 && text_equal(info->key, PMIX_COLOCATE_NPERPROC))
        environment_set(&app->hints, HINT_BESIDE_PER_RANK, "%u", value->data.uint16);
    if (value->type != PMIX_DATA_ARRAY || !text_equal(info->key, PMIX_COLOCATE_PROCS) ||
        !value->data.darray || value->data.darray->type != PMIX_PROC)
        return;
    struct list targets = {0};
    values_name_procs(&targets, value->data.darray->array, value->data.darray->size);
    char *lines = list_join(&targets, "\n");
    environment_set(&app->hints, HINT_BESIDE, "%s", lines);
    free(lines);
    list_clear(&targets);
}

static const char *find_hint(const char *directive)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(directive, names[i].directive))
            return names[i].hint;
    return NULL;
}

static void read_directive(struct app *app, const pmix_info_t *info)
{
    const pmix_value_t *value = &info->value;
    if (value->type == PMIX_BOOL && !value->data.flag)
        return;
    if (value->type == PMIX_ENVAR && value->data.envar.envar && value->data.envar.value &&
        text_matches(info->key, PMIX_SET_ENVAR " " PMIX_ADD_ENVAR))
        environment_set(&app->environment, value->data.envar.envar, "%s", value->data.envar.value);
    read_colocation(app, info);
    const bool is_text = value->type == PMIX_STRING && value->data.string;
    const char *text = is_text ? value->data.string : "";
    const char *hint = find_hint(info->key);
    if (hint)
        environment_set(&app->hints, hint, "%s", text);
    if (hint && (info->flags & PMIX_INFO_REQD))
        list_format(&app->hints, HINT_REQUIRED "%s=%s", hint, text);
    else if ((info->flags & PMIX_INFO_REQD) && !text_matches(info->key, SUPPORTED))
        list_format(&app->hints, HINT_REQUIRED "PMIx attribute %s=", info->key);
}

struct wireup spawn_request_create(const pmix_proc_t *parent, const pmix_info_t *info,
                                   size_t info_count, const pmix_app_t *apps, size_t count)
{
    struct world world = {.parent = text_copy(parent->nspace), .parent_rank = parent->rank};
    for (const pmix_app_t *wanted = apps; wanted < apps + count; wanted++) {
        struct app *app = world_add_app(&world);
        app->count = wanted->maxprocs > 0 ? (uint32_t)wanted->maxprocs : 0;
        app->directory = text_copy(wanted->cwd ? wanted->cwd : "");
        list_add(&app->argv, wanted->cmd ? wanted->cmd : "");
        if (wanted->argv && wanted->argv[0])
            list_extend(&app->argv, wanted->argv + 1);
        list_extend(&app->environment, wanted->env);
        for (size_t i = 0; i < info_count; i++)
            read_directive(app, &info[i]);
        for (size_t i = 0; i < wanted->ninfo; i++)
            read_directive(app, &wanted->info[i]);
    }
    struct wireup request = {.kind = WIREUP_SPAWN};
    world_pack(&request.data, &world);
    world_clear(&world);
    return request;
}
