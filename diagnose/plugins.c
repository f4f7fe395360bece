/* Where MPI libraries keep their plug-ins, and whether one would open. */
#include "diagnose/plugins.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/explain.h"
#include "diagnose/verdict.h"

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
    {"libucs.so", "UCX_MODULE_DIR", "ucx", "libuc*.so.0"},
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

bool plugins_is_for_absent_hardware(const struct trace *plugin)
{
    static const char drivers[] = "libcuda* libnvidia-* libnccl* libgdrapi* libamdhip* libhsa-* "
                                  "librccl* libze_loader* libxpmem*";
    for (const struct complaint *one = plugin->complaints; one; one = one->next)
        if (one->kind == COMPLAINT_MISSING && environment_matches(one->object, drivers))
            return true;
    return false;
}

struct trace plugins_trace(const struct inquiry *inquiry, const struct trace *host,
                           const char *name, struct verdict *verdict)
{
    struct trace plugin = trace_plugin(inquiry, host, name);
    if (plugin.root) {
        /* The host's libraries come first, so that they are listed by soname. */
        for (size_t i = 1; i < host->count; i++)
            if (*host->objects[i].path)
                verdict_list(verdict, host->objects[i].name, host->objects[i].path);
        verdict_list_trace(verdict, &plugin);
    }
    return plugin;
}

struct finding *plugins_explain(const struct inquiry *inquiry, const struct trace *plugin,
                                const char *name)
{
    if (plugin->root || plugin->count == 0)
        return explain_trace(inquiry, plugin, true);
    struct complaint *refusal = NULL;
    const bool exists = strchr(name, '/') && file_exists(name);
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
