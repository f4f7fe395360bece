/* Follows only the program and its MPI library, which is enough to learn what they bring along. */
#include "diagnose/linked.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/mpi_library.h"

#include <stdlib.h>

#define SYSTEM_DIRECTORIES                                                                         \
    "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib"

enum { DEEPEST_LIBRARY = 3 };

char *linked_find_on_path(const char *search_path, const char *origin, const char *name)
{
    struct list directories = {0};
    list_split(&directories, search_path, ":");
    char *found = NULL;
    for (size_t i = 0; i < directories.count && !found; i++) {
        const char *directory = directories.items[i];
        const char *rest = text_starts(directory, "${ORIGIN}") ? text_after(directory, "}")
                           : text_starts(directory, "$ORIGIN") ? text_after(directory, "ORIGIN")
                                                               : NULL;
        found = text_format("%s%s/%s", rest ? origin : "", rest ? rest : directory, name);
        if (!file_exists(found))
            text_replace(&found, NULL);
    }
    list_clear(&directories);
    return found;
}

/* As the loader does, but without its cache. Allocated, or NULL. */
static char *find_needed(const struct elf *user, const char *user_path, const char *name,
                         const struct list *environment)
{
    char *origin = text_directory_name(user_path);
    char *found = *user->runpath ? NULL : linked_find_on_path(user->rpath, origin, name);
    if (!found)
        found = linked_find_on_path(environment_get(environment, "LD_LIBRARY_PATH"), origin, name);
    if (!found)
        found = linked_find_on_path(user->runpath, origin, name);
    if (!found)
        found = linked_find_on_path(SYSTEM_DIRECTORIES, origin, name);
    free(origin);
    return found;
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static char *find_below(const char *path, const char *patterns, const struct list *environment,
                        int depth)
{
    struct elf elf = elf_open(path);
    struct list needed = {0};
    elf_needed(&elf, &needed);
    char *found = NULL;
    for (size_t i = 0; i < needed.count && !found; i++)
        if (text_matches(needed.items[i], patterns))
            found = find_needed(&elf, path, needed.items[i], environment);
    for (size_t i = 0; i < needed.count && !found && depth < DEEPEST_LIBRARY; i++) {
        const char *name = needed.items[i];
        char *library = mpi_library_has_name(name) || text_starts(name, "libopen-pal")
                            ? find_needed(&elf, path, name, environment)
                            : NULL;
        found = library ? find_below(library, patterns, environment, depth + 1) : NULL;
        free(library);
    }
    list_clear(&needed);
    elf_close(&elf);
    return found;
}

char *linked_find(const char *path, const char *patterns, const struct list *environment)
{
    return find_below(path, patterns, environment, 0);
}
