/* Opens libpmix, and looks up its functions. */
#include "pmi/libpmix.h"

#include "common/file.h"
#include "common/text.h"
#include "diagnose/pmix_choice.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { OLDEST_VERSION = 402 };

struct libpmix pmix;

/* Returns the name of one that is missing, or NULL. */
static const char *look_up_all(void *library)
{
    const char *missing = NULL;
#define LOOK_UP(name)                                                                              \
    *(void **)&pmix.name = dlsym(library, "PMIx_" #name);                                          \
    missing = pmix.name ? missing : "PMIx_" #name;
    LIBPMIX_FUNCTIONS(LOOK_UP)
    return missing;
}

/* The archive's libpmix cannot know where it was unpacked, and the user's variables may lead to
 * the plug-ins of another version. No rank inherits the daemon's environment. */
static void point_at_own_files(void)
{
    Dl_info loaded;
    if (!dladdr(*(void **)&pmix.Get_version, &loaded))
        return;
    char *directory = text_directory_name(loaded.dli_fname);
    char *plugin = text_join_path(directory, PMIX_CHOICE_PLUGIN);
    if (file_exists(plugin)) {
        setenv("PMIX_MCA_mca_base_component_path", directory, true);
        setenv("PMIX_PKGDATADIR", directory, true);
    }
    free(plugin);
    free(directory);
}

int libpmix_open(const char *path, struct error *error)
{
    /* Global, because its plug-ins may count on finding its symbols. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return error_set(error, "%s", dlerror());
    const char *missing = look_up_all(library);
    const int version = pmix.Get_version ? pmix_choice_read_version(pmix.Get_version()) : 0;
    if (!missing && version >= OLDEST_VERSION) {
        point_at_own_files();
        return 0;
    }
    if (version > 0 && version < OLDEST_VERSION)
        error_set(error, "%s is version %d.%d, but minirun needs 4.2 or later", path, version / 100,
                  version % 100);
    else
        error_set(error, "%s lacks %s", path, missing ? missing : "a version");
    dlclose(library);
    return -1;
}

int libpmix_major_version(void)
{
    return pmix_choice_read_version(pmix.Get_version()) / 100;
}

pmix_proc_t libpmix_proc(const char *world_name, pmix_rank_t rank)
{
    pmix_proc_t proc = {.rank = rank};
    snprintf(proc.nspace, sizeof proc.nspace, "%s", world_name);
    return proc;
}
