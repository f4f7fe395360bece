/* Where MPI libraries keep their plug-ins, and whether one would open. None is really opened, as
 * that would run its code: the loader is asked for a load map with the plug-in preloaded. */
#include "diagnose/plugins.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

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

void plugins_of_library(const struct inquiry *inquiry, const char *path, struct list *plugins)
{
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        if (!text_starts(text_base_name(path), family->library))
            continue;
        char *real_path = realpath(path, NULL);
        char *home = text_directory_name(real_path ? real_path : path);
        const char *chosen = environment_get(&inquiry->environment, family->variable);
        struct list directories = {0};
        list_split(&directories, chosen ? chosen : family->directories, ":");
        for (size_t i = 0; i < directories.count; i++) {
            char *directory =
                text_join_path(chosen ? inquiry->directory : home, directories.items[i]);
            file_glob(directory, family->pattern, plugins);
            free(directory);
        }
        list_clear(&directories);
        free(home);
        free(real_path);
    }
}

/* `opener`, unless it is NULL, is a library that is loaded by the time that the plug-in is. */
static struct load_map open_after(const struct inquiry *inquiry, const struct load_map *host,
                                  const char *opener, const char *name, struct verdict *verdict)
{
    struct list names = {0};
    if (opener)
        list_add(&names, opener);
    list_add(&names, name);
    struct load_map plugin = load_map_of_plugins(inquiry, host, &names);
    load_map_list(&plugin, verdict);
    list_clear(&names);
    return plugin;
}

struct load_map plugins_open(const struct inquiry *inquiry, const struct load_map *host,
                             const char *name, struct verdict *verdict)
{
    return open_after(inquiry, host, NULL, name, verdict);
}

struct finding *plugins_explain(const struct inquiry *inquiry, const struct load_map *plugin,
                                const char *name, enum symbols symbols)
{
    if (load_map_plugin(plugin) || plugin->count == 0)
        return explain_load_map(inquiry, plugin, symbols);
    const bool exists = strchr(name, '/') && file_exists(name);
    struct complaint *refusal = NULL;
    complaint_add(&refusal,
                  (struct complaint){.kind = exists ? COMPLAINT_UNUSABLE : COMPLAINT_MISSING,
                                     .object = (char *)name,
                                     .user = "a call of dlopen",
                                     .detail = "the loader refuses it"});
    struct finding *finding = explain_complaint(inquiry, plugin, refusal);
    text_replace(&finding->stage, text_copy("plugin"));
    complaint_destroy(refusal);
    return finding;
}

/* The list grows on the way: Open MPI's components bring in UCX, and its modules the verbs. */
void plugins_list_all(const struct inquiry *inquiry, const struct load_map *host,
                      struct verdict *verdict)
{
    for (size_t next = 0; next < verdict->library_count;) {
        struct list paths = {0};
        while (next < verdict->library_count)
            plugins_of_library(inquiry, verdict->libraries[next++].path, &paths);
        struct load_map all = load_map_of_plugins(inquiry, host, &paths);
        load_map_list(&all, verdict);
        load_map_clear(&all);
        list_clear(&paths);
    }
}

/* An MPI library comes with plug-ins for accelerators whose drivers most nodes rightly lack. */
static bool is_for_absent_hardware(const struct load_map *plugin)
{
    static const char drivers[] = "libcuda* libnvidia-* libnccl* libgdrapi* libamdhip* libhsa-* "
                                  "librccl* libze_loader* libxpmem*";
    for (const struct complaint *one = plugin->complaints; one; one = one->next)
        if (one->kind == COMPLAINT_MISSING && text_matches(one->object, drivers))
            return true;
    return false;
}

static bool lacks_only_symbols(const struct load_map *plugin)
{
    for (const struct complaint *one = plugin->complaints; one; one = one->next)
        if (one->kind != COMPLAINT_SYMBOL)
            return false;
    return plugin->complaints != NULL;
}

/* One at a time, or they would supply each other's symbols. When a library loses symbols, most of
 * its plug-ins miss some, and the first of them tells the story. */
static void check_family(const struct inquiry *inquiry, const struct load_map *host,
                         const char *opener, struct verdict *verdict)
{
    struct list paths = {0};
    struct finding *first = NULL;
    size_t others = 0;
    plugins_of_library(inquiry, opener, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        struct load_map plugin = open_after(inquiry, host, opener, paths.items[i], verdict);
        if (lacks_only_symbols(&plugin) && first)
            others++;
        else if (lacks_only_symbols(&plugin))
            first = explain_load_map(inquiry, &plugin, SYMBOLS_COUNT);
        else if (!is_for_absent_hardware(&plugin))
            verdict_add_as(verdict,
                           plugins_explain(inquiry, &plugin, paths.items[i], SYMBOLS_COUNT),
                           VERDICT_WARNING);
        load_map_clear(&plugin);
    }
    if (others)
        finding_detail(first, "likewise", "%zu more plug-in%s of %s", others, text_plural(others),
                       text_base_name(opener));
    verdict_add_as(verdict, first, VERDICT_WARNING);
    list_clear(&paths);
}

void plugins_check_all(const struct inquiry *inquiry, const struct load_map *host,
                       struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->library_count; i++)
        check_family(inquiry, host, verdict->libraries[i].path, verdict);
}
