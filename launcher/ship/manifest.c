/* Listing what --ship may send: the user's files, each program, and the libraries that the launch
 * host's loader finds for it. */
#include "launcher/ship/manifest.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/check/question.h"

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

/* Open MPI 4 cannot start without it, yet reaches it only through a plug-in. */
#define PMIX_LIBRARY "libpmix.so.2"

bool manifest_is_node_library(const char *name)
{
    name = text_base_name(name);
    return text_matches(name, OF_GLIBC " " OF_VERBS) || strstr(name, "-rdmav");
}

struct parcel *manifest_find(const struct manifest *manifest, const char *name)
{
    for (size_t i = 0; i < manifest->count; i++)
        if (text_equal(manifest->parcels[i].name, name))
            return &manifest->parcels[i];
    return NULL;
}

static bool is_same_file(const char *path, const struct stat *other)
{
    struct stat found;
    return stat(path, &found) == 0 && found.st_dev == other->st_dev &&
           found.st_ino == other->st_ino;
}

static int add(struct manifest *manifest, const char *name, const char *path, enum parcel_kind kind,
               struct error *error)
{
    struct stat found;
    if (stat(path, &found) < 0 || access(path, R_OK) < 0)
        return error_set(error, "cannot ship %s: %s", path, strerror(errno));
    if (!S_ISREG(found.st_mode))
        return error_set(error, "cannot ship %s: it is not a regular file", path);
    if (manifest_is_node_library(name))
        return error_set(error, "cannot ship %s: a node must keep its own C library and verbs",
                         path);
    const struct parcel *known = manifest_find(manifest, name);
    if (known && !is_same_file(known->path, &found))
        return error_set(error, "cannot ship both %s and %s: they would have the same name",
                         known->path, path);
    if (known)
        return 0;
    manifest->parcels = memory_grow(manifest->parcels, manifest->count, sizeof *manifest->parcels);
    manifest->parcels[manifest->count++] =
        (struct parcel){.name = text_copy(name),
                        .path = text_copy(path),
                        .executable = kind != PARCEL_FILE || (found.st_mode & S_IXUSR),
                        .kind = kind,
                        .fd = -1,
                        .size = found.st_size};
    return 0;
}

/* A command from the PATH, such as an interpreter, works best where the node has installed it. */
static int add_program(struct manifest *manifest, const struct job *job,
                       const struct section *section, struct error *error)
{
    const char *name = section->argv.items[0];
    char *path = spawn_find_program(name, &job->forwarding.variables, section->directory);
    int result =
        path ? add(manifest, text_base_name(name), path,
                   strchr(name, '/') ? PARCEL_PROGRAM : PARCEL_IF_LACKED, error)
             : error_set(error, "cannot ship %s: it is not on the launch host's PATH", name);
    free(path);
    return result;
}

static int add_library(struct manifest *manifest, const struct library *library,
                       struct error *error)
{
    const struct parcel *known = manifest_find(manifest, library->name);
    /* The loader does not search for a name with a slash, so a copy would be of no use. */
    if (strchr(library->name, '/') || manifest_is_node_library(library->name) ||
        (known && (known->kind == PARCEL_FILE || text_equal(known->build_id, library->build_id))))
        return 0;
    if (add(manifest, library->name, library->path, PARCEL_IF_LACKED, error) < 0)
        return -1;
    text_replace(&manifest_find(manifest, library->name)->build_id, text_copy(library->build_id));
    return 0;
}

static bool opens_pmix(const struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->library_count; i++)
        if (text_starts(verdict->libraries[i].name, "libopen-rte"))
            return true;
    return false;
}

/* It was found as a plug-in is, and so goes by its path; a node needs it under its soname. */
static int add_pmix(struct manifest *manifest, const struct verdict *here, struct list *opened,
                    struct error *error)
{
    for (size_t i = here->library_count; i-- > 0;) {
        const struct library *pmix = &here->libraries[i];
        if (text_equal(text_base_name(pmix->name), PMIX_LIBRARY))
            return add_library(manifest,
                               &(struct library){PMIX_LIBRARY, pmix->path, pmix->build_id}, error);
    }
    list_clear(opened); /* what the launch host lacks, no node is asked for */
    return 0;
}

static int add_libraries(struct manifest *manifest, const struct job *job, size_t section,
                         struct error *error)
{
    struct list *opened = &manifest->opened[section];
    struct verdict here = question_libraries_here(job, &job->options.sections[section], opened);
    int result = 0;
    if (opens_pmix(&here)) {
        list_add(opened, PMIX_LIBRARY);
        verdict_clear(&here);
        here = question_libraries_here(job, &job->options.sections[section], opened);
        result = add_pmix(manifest, &here, opened, error);
    }
    for (size_t i = 0; i < here.library_count && result == 0; i++)
        result = add_library(manifest, &here.libraries[i], error);
    verdict_clear(&here);
    return result;
}

int manifest_create(struct manifest *manifest, const struct job *job, struct error *error)
{
    const struct options *options = &job->options;
    manifest->opened = memory_new(options->section_count, sizeof *manifest->opened);
    for (char **path = options->ship_files.items; path && *path; path++)
        if (add(manifest, text_base_name(*path), *path, PARCEL_FILE, error) < 0)
            return -1;
    for (size_t i = 0; i < options->section_count; i++) {
        const struct section *section = &options->sections[i];
        if (section->argv.count && (add_program(manifest, job, section, error) < 0 ||
                                    add_libraries(manifest, job, i, error) < 0))
            return -1;
    }
    return 0;
}
