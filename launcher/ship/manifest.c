/* Listing what --ship may send: the user's files, each program, and the libraries that the launch
 * host's loader finds for it. */
#include "launcher/ship/manifest.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"
#include "diagnose/plugins.h"
#include "diagnose/pmix_choice.h"
#include "launcher/ship/load_query.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OF_GLIBC                                                                                   \
    "ld-linux* ld-2.* ld64.so* ld.so* libc.so* libm.so* libmvec.so* libdl.so* librt.so* "          \
    "libpthread.so* libutil.so* libresolv.so* libanl.so* libnss_*"
#define OF_VERBS                                                                                   \
    "libibverbs.so* librdmacm.so* libmlx4.so* libmlx5.so* libefa.so* libmana.so* libhns.so*"

bool manifest_is_node_library(const char *name)
{
    name = text_base_name(name);
    return text_matches(name, OF_GLIBC " " OF_VERBS) || strstr(name, "-rdmav");
}

struct ship_file *manifest_find(const struct manifest *manifest, const char *name)
{
    for (size_t i = 0; i < manifest->count; i++)
        if (text_equal(manifest->files[i].name, name))
            return &manifest->files[i];
    return NULL;
}

static bool is_same_file(const char *path, const struct stat *other)
{
    struct stat found;
    return stat(path, &found) == 0 && found.st_dev == other->st_dev &&
           found.st_ino == other->st_ino;
}

static int add(struct manifest *manifest, const char *name, const char *path,
               enum ship_file_kind kind, struct error *error)
{
    struct stat found;
    if (stat(path, &found) < 0 || access(path, R_OK) < 0)
        return error_set(error, "cannot ship %s: %s", path, strerror(errno));
    if (!S_ISREG(found.st_mode))
        return error_set(error, "cannot ship %s: it is not a regular file", path);
    if (manifest_is_node_library(name))
        return error_set(error, "cannot ship %s: a node must keep its own C library and verbs",
                         path);
    const struct ship_file *known = manifest_find(manifest, name);
    if (known && !is_same_file(known->path, &found))
        return error_set(error, "cannot ship both %s and %s: they would have the same name",
                         known->path, path);
    if (known)
        return 0;
    manifest->files = memory_grow(manifest->files, manifest->count, sizeof *manifest->files);
    manifest->files[manifest->count++] =
        (struct ship_file){.name = text_copy(name),
                           .path = text_copy(path),
                           .executable = kind != SHIP_ALWAYS || (found.st_mode & S_IXUSR),
                           .kind = kind,
                           .fd = -1};
    return 0;
}

/* A command from the PATH, such as an interpreter, works best where the node has installed it. */
static int add_program(struct manifest *manifest, const struct job *job,
                       const struct app_options *app, struct error *error)
{
    const char *name = app->argv.items[0];
    const bool has_own_path = environment_get(&app->environment, "PATH");
    char *path = spawn_find_program(
        name, has_own_path ? &app->environment : &job->forwarding.variables, app->directory);
    int result =
        path ? add(manifest, text_base_name(name), path,
                   strchr(name, '/') ? SHIP_PROGRAM : SHIP_IF_LACKED, error)
             : error_set(error, "cannot ship %s: it is not on the launch host's PATH", name);
    free(path);
    return result;
}

static int add_library(struct manifest *manifest, const struct library *library,
                       struct error *error)
{
    const struct ship_file *known = manifest_find(manifest, library->name);
    /* The loader does not search for a name with a slash, so a copy would be of no use. */
    if (strchr(library->name, '/') || manifest_is_node_library(library->name) ||
        (known && (known->kind == SHIP_ALWAYS || text_equal(known->build_id, library->build_id))))
        return 0;
    if (add(manifest, library->name, library->path, SHIP_IF_LACKED, error) < 0)
        return -1;
    text_replace(&manifest_find(manifest, library->name)->build_id, text_copy(library->build_id));
    return 0;
}

char *manifest_find_open_mpi_component(const struct job *job, const struct diagnosis *here)
{
    const struct diagnose_request request = {.environment = job->forwarding.variables,
                                             .directory = job->bootstrap.directory};
    struct list plugins = {0};
    for (size_t i = 0; i < here->library_count; i++)
        if (text_starts(here->libraries[i].name, MANIFEST_OPEN_MPI_CORE))
            plugins_of_library(&request, here->libraries[i].path, &plugins);
    char *found = NULL;
    for (size_t i = 0; i < plugins.count && !found; i++)
        if (text_equal(text_base_name(plugins.items[i]), "mca_pml_ob1.so"))
            found = text_copy(plugins.items[i]);
    list_clear(&plugins);
    return found;
}

/* Open MPI 4 cannot start without libpmix, yet reaches it only through a plug-in. */
static bool opens_pmix(const struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->library_count; i++)
        if (text_starts(diagnosis->libraries[i].name, "libopen-rte"))
            return true;
    return false;
}

/* It was found as a plug-in is, and so goes by its path; a node needs it under its soname. */
static int add_pmix(struct manifest *manifest, const struct diagnosis *here, struct list *opened,
                    struct error *error)
{
    for (size_t i = here->library_count; i-- > 0;) {
        const struct library *pmix = &here->libraries[i];
        if (text_equal(text_base_name(pmix->name), PMIX_CHOICE_NAME))
            return add_library(
                manifest, &(struct library){PMIX_CHOICE_NAME, pmix->path, pmix->build_id}, error);
    }
    list_clear(opened); /* what the launch host lacks, no node is asked for */
    return 0;
}

static int add_libraries(struct manifest *manifest, const struct job *job, size_t app,
                         struct error *error)
{
    struct list *opened = &manifest->opened[app];
    struct diagnosis here = load_query_libraries_here(job, &job->options.apps[app], opened);
    int result = 0;
    if (opens_pmix(&here)) {
        list_add(opened, PMIX_CHOICE_NAME);
        diagnosis_clear(&here);
        here = load_query_libraries_here(job, &job->options.apps[app], opened);
        result = add_pmix(manifest, &here, opened, error);
    }
    if (!manifest->open_mpi_component)
        manifest->open_mpi_component = manifest_find_open_mpi_component(job, &here);
    for (size_t i = 0; i < here.library_count && result == 0; i++)
        result = add_library(manifest, &here.libraries[i], error);
    diagnosis_clear(&here);
    return result;
}

int manifest_create(struct manifest *manifest, const struct job *job, struct error *error)
{
    const struct options *options = &job->options;
    manifest->opened = memory_new(options->app_count, sizeof *manifest->opened);
    for (char **path = options->ship_files.items; path && *path; path++)
        if (add(manifest, text_base_name(*path), *path, SHIP_ALWAYS, error) < 0)
            return -1;
    for (size_t i = 0; i < options->app_count; i++) {
        const struct app_options *app = &options->apps[i];
        if (app->argv.count && (add_program(manifest, job, app, error) < 0 ||
                                add_libraries(manifest, job, i, error) < 0))
            return -1;
    }
    return 0;
}
