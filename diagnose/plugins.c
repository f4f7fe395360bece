/* Where MPI libraries keep their plug-ins, and whether one would open. None is really opened, as
 * that would run its code: the loader is asked for a load map with the plug-in preloaded. */
#include "diagnose/plugins.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/mpi_library.h"

#include <stdlib.h>
#include <string.h>

static const struct family {
    const char *library;
    const char *variable;    /* names the directories instead */
    const char *directories; /* beside the library */
    const char *pattern;
} families[] = {
    {"libopen-pal.so", "OMPI_MCA_mca_base_component_path", "openmpi:openmpi/lib/openmpi3",
     "mca_*.so"},
    {"libpmix.so", "PMIX_MCA_mca_base_component_path", "pmix", "*mca_*.so"},
    {"libucs.so", "UCX_MODULE_DIR", "ucx", "libuc[mpst]_*.so.0"},
    {"libfabric.so", "FI_PROVIDER_PATH", "libfabric", "*-fi.so"},
    {"libibverbs.so", "", "libibverbs", "lib*-rdmav*.so"},
};

void plugins_of_library(const struct diagnose_request *request, const char *path,
                        struct list *plugins)
{
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        if (!text_starts(text_base_name(path), family->library))
            continue;
        char *real_path = realpath(path, NULL);
        char *home = text_directory_name(real_path ? real_path : path);
        const char *chosen = environment_get(&request->environment, family->variable);
        struct list directories = {0};
        list_split(&directories, chosen ? chosen : family->directories, ":");
        for (size_t i = 0; i < directories.count; i++) {
            char *directory =
                text_join_path(chosen ? request->directory : home, directories.items[i]);
            file_glob(directory, family->pattern, plugins);
            free(directory);
        }
        list_clear(&directories);
        free(home);
        free(real_path);
    }
}

/* `opener`, unless it is NULL, is a library that is loaded by the time that the plug-in is. */
static struct load_map open_after(const struct diagnose_request *request,
                                  const struct load_map *program, const char *opener,
                                  const char *name, struct diagnosis *diagnosis)
{
    struct list names = {0};
    if (opener)
        list_add(&names, opener);
    list_add(&names, name);
    struct load_map plugin = load_map_of_plugins(request, program, &names);
    load_map_list(&plugin, diagnosis);
    list_clear(&names);
    return plugin;
}

struct load_map plugins_open(const struct diagnose_request *request, const struct load_map *program,
                             const char *name, struct diagnosis *diagnosis)
{
    struct load_map plugin = open_after(request, program, NULL, name, diagnosis);
    diagnosis_add(diagnosis, mpi_library_examine(&plugin));
    return plugin;
}

struct finding *plugins_explain(const struct diagnose_request *request,
                                const struct load_map *plugin, const char *name,
                                enum symbols symbols)
{
    if (load_map_plugin(plugin) || plugin->count == 0)
        return explain_load_map(request, plugin, symbols);
    const bool exists = strchr(name, '/') && file_exists(name);
    struct loader_error *error = NULL;
    loader_error_add(
        &error, (struct loader_error){.kind = exists ? LOADER_ERROR_UNUSABLE : LOADER_ERROR_MISSING,
                                      .object = (char *)name,
                                      .user = "a call of dlopen",
                                      .detail = "the loader refuses it"});
    struct finding *finding = explain_loader_error(request, plugin, error);
    finding->stage = STAGE_PLUGIN;
    loader_error_destroy(error);
    return finding;
}

/* The list grows during the loop: Open MPI's components load UCX, whose modules load verbs. */
void plugins_list_all(const struct diagnose_request *request, const struct load_map *program,
                      struct diagnosis *diagnosis)
{
    for (size_t next = 0; next < diagnosis->library_count;) {
        struct list paths = {0};
        while (next < diagnosis->library_count)
            plugins_of_library(request, diagnosis->libraries[next++].path, &paths);
        struct load_map all = load_map_of_plugins(request, program, &paths);
        load_map_list(&all, diagnosis);
        load_map_clear(&all);
        list_clear(&paths);
    }
}

/* An MPI library has plug-ins for accelerators. It is normal for a node to lack their drivers. */
static bool is_for_absent_hardware(const struct load_map *plugin)
{
    static const char drivers[] = "libcuda* libnvidia-* libnccl* libgdrapi* libamdhip* libhsa-* "
                                  "librccl* libze_loader* libxpmem*";
    for (const struct loader_error *one = plugin->loader_errors; one; one = one->next)
        if (one->kind == LOADER_ERROR_MISSING && text_matches(one->object, drivers))
            return true;
    return false;
}

static bool lacks_only_symbols(const struct load_map *plugin)
{
    for (const struct loader_error *one = plugin->loader_errors; one; one = one->next)
        if (one->kind != LOADER_ERROR_SYMBOL)
            return false;
    return plugin->loader_errors != NULL;
}

/* Checks one plug-in at a time, or they would supply each other's symbols. When a library lacks
 * symbols, most of its plug-ins fail alike, so only the first is explained. */
static void check_family(const struct diagnose_request *request, const struct load_map *program,
                         const char *opener, struct diagnosis *diagnosis)
{
    struct list paths = {0};
    struct finding *first = NULL;
    size_t others = 0;
    plugins_of_library(request, opener, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        struct load_map plugin = open_after(request, program, opener, paths.items[i], diagnosis);
        if (lacks_only_symbols(&plugin) && first)
            others++;
        else if (lacks_only_symbols(&plugin))
            first = explain_load_map(request, &plugin, SYMBOLS_COUNT);
        else if (!is_for_absent_hardware(&plugin))
            diagnosis_add_as(diagnosis,
                             plugins_explain(request, &plugin, paths.items[i], SYMBOLS_COUNT),
                             DIAGNOSIS_WARNING);
        load_map_clear(&plugin);
    }
    if (others)
        finding_detail(first, DETAIL_LIKEWISE, "%zu more plug-in%s of %s", others,
                       text_plural(others), text_base_name(opener));
    diagnosis_add_as(diagnosis, first, DIAGNOSIS_WARNING);
    list_clear(&paths);
}

void plugins_check_all(const struct diagnose_request *request, const struct load_map *program,
                       struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->library_count; i++)
        check_family(request, program, diagnosis->libraries[i].path, diagnosis);
}
