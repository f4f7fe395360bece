/* Keys about hosts are read in launcher/plan/spawn_map.c, and `path` in daemon/program.c. As the
 * standard asks, a key that nobody defines is ignored. */
#include "launcher/spawn_hints.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/spawn_map.h"

#include <stdlib.h>
#include <string.h>

/* Open MPI passes its settings on, but the parent's daemon chose these for the parent's node. If
 * the user set them, the children have them from the job. */
#define NODE_SETTINGS                                                                              \
    "OMPI_MCA_btl_vader_backing_directory OMPI_MCA_btl_sm_backing_directory "                      \
    "OMPI_MCA_osc_sm_backing_directory OMPI_MCA_osc_rdma_backing_directory "                       \
    "OMPI_MCA_mpi_oversubscribe OMPI_MCA_orte_bound_at_launch"

static const struct {
    const char *keys;
    const char *harmless; /* values that ask for what is done anyway */
    const char *instead;
} not_honoured[] = {
    {"arch", "", "the ranks go to any of the job's hosts; name them with the key `host`"},
    {"file", "", "the file is not read"},
    {"soft", "", "all of maxprocs are started"},
    {"bind_to cpu_list binding bind-to", "none NONE", "spawned ranks are not bound"},
    {"rank_by", "slot SLOT", "the ranks are numbered as they are mapped"},
    {"ompi_preload_binary ompi_preload_files", "",
     "nothing is copied; minirun --ship-file does that"},
    {"display_map", "", "--trace shows where the ranks start"},
    {"mpi_initial_errhandler", "mpi_errors_are_fatal", "only Open MPI 5 has initial handlers"},
    {"PMIX_* PMIx*", "", "it has no effect"},
};

/* `env` has NAME=VALUE on each line. */
static void add_variables(const struct app *app, struct list *environment)
{
    struct list lines = {0};
    if (world_hint(app, "env"))
        list_split(&lines, world_hint(app, "env"), "\n");
    for (size_t i = 0; i < lines.count; i++)
        if (strchr(lines.items[i], '='))
            environment_put(environment, lines.items[i]);
    list_clear(&lines);
}

static void add_prefix(const char *prefix, const struct list *job_environment,
                       struct list *environment)
{
    static const char *const paths[][2] = {{"PATH", "bin"}, {"LD_LIBRARY_PATH", "lib"}};
    for (size_t i = 0; prefix && i < COUNT_OF(paths); i++) {
        const char *inherited = environment_get(job_environment, paths[i][0]);
        if (inherited && !environment_get(environment, paths[i][0]))
            environment_set(environment, paths[i][0], "%s", inherited);
        char *directory = text_join_path(prefix, paths[i][1]);
        environment_prepend(environment, paths[i][0], directory);
        free(directory);
    }
}

static void start_from(struct app *app, const char *key, const char *directory)
{
    if (!world_hint(app, key))
        return;
    char *path = text_join_path(directory, world_hint(app, key));
    environment_set(&app->hints, key, "%s", path);
    free(path);
}

void spawn_hints_apply(struct app *app, const struct app *parent,
                       const struct list *job_environment)
{
    struct list environment = {0};
    list_extend(&environment, parent->environment.items);
    environment_remove_matching(&app->environment, NODE_SETTINGS);
    environment_overlay(&environment, &app->environment);
    add_variables(app, &environment);
    add_prefix(world_hint(app, "ompi_prefix"), job_environment, &environment);
    list_clear(&app->environment);
    app->environment = environment;

    /* Only PMIx tells where the parent is by now. */
    char *here = *app->directory ? text_join_path(parent->directory, app->directory)
                                 : text_copy(parent->directory);
    static const char *const paths[] = {"wdir", "hostfile", "machinefile", "add-hostfile"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        start_from(app, paths[i], here);
    text_replace(&app->directory,
                 text_copy(world_hint(app, "wdir") ? world_hint(app, "wdir") : here));
    environment_unset(&app->hints, HINT_PROCESS_SET);
    free(here);
}

static const char *what_is_done_instead(const struct app *app, const char *hint)
{
    if (environment_matches(hint, "map_by ppr") && !spawn_map_read_policy(app, &(struct policy){0}))
        return "a spawn maps only by slot, by node or by ppr:N:node";
    for (size_t i = 0; i < COUNT_OF(not_honoured); i++)
        if (environment_matches(hint, not_honoured[i].keys) &&
            !(*not_honoured[i].harmless &&
              text_matches(text_after(hint, "="), not_honoured[i].harmless)))
            return not_honoured[i].instead;
    return NULL;
}

int spawn_hints_check_required(const struct app *app, struct error *error)
{
    for (size_t i = 0; i < app->hints.count; i++) {
        if (!text_starts(app->hints.items[i], HINT_REQUIRED))
            continue;
        const char *hint = app->hints.items[i] + strlen(HINT_REQUIRED);
        const char *instead = strchr(hint, '=') ? what_is_done_instead(app, hint) : NULL;
        if (instead)
            return error_set(error, "%.*s is marked as required, but is not honoured: %s",
                             (int)environment_name_length(hint), hint, instead);
    }
    return 0;
}

struct finding *spawn_hints_warn(const struct app *app, struct list *told)
{
    struct finding *warnings = NULL;
    for (size_t i = 0; i < app->hints.count; i++) {
        const char *hint = app->hints.items[i];
        const char *instead = strchr(hint, '=') ? what_is_done_instead(app, hint) : NULL;
        char *key = text_copy_part(hint, environment_name_length(hint));
        if (instead && !list_contains(told, key)) {
            list_add(told, key);
            finding_append(&warnings,
                           finding_as_warning(finding_create(
                               STAGE_RUN, FINDING_SPAWN_KEY_IGNORED, key,
                               "a spawn's info key %s is not honoured: %s", key, instead)));
        }
        free(key);
    }
    return warnings;
}
