/* The order is:
 *
 *   1  one that --daemon-env leads to
 *   2  minirun's own, if it is version 5 or later
 *   3  a newer one that the program links
 *   4  the system's
 *   5  whichever of 2 and 3 was passed over
 *
 * A version is read from the file, because of two libraries with one soname only one may be open.
 */
#include "diagnose/pmix_choice.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/linked.h"

#include <stdlib.h>
#include <string.h>

#define VERSION_MARK "OpenPMIx "

enum { WITH_SESSIONS = 500 };

int pmix_choice_read_version(const char *text)
{
    char *rest = NULL;
    const long major = strtol(text + strcspn(text, "0123456789"), &rest, 10);
    const long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    return major < 100 && minor >= 0 && minor < 100 ? (int)(major * 100 + minor) : 0;
}

/* 0 if it cannot be told. */
static int version_of(const char *path)
{
    enum { LONGEST_VERSION = 8 };
    struct elf elf = elf_open(path ? path : "");
    const char *end = elf.bytes.at + elf.bytes.left;
    int version = 0;
    for (const char *at = elf.bytes.at; elf.bytes.left > 0 && version == 0; at++) {
        at = memmem(at, (size_t)(end - at), VERSION_MARK, strlen(VERSION_MARK));
        if (!at || (size_t)(end - at) < strlen(VERSION_MARK) + LONGEST_VERSION)
            break;
        char *text = text_copy_part(at + strlen(VERSION_MARK), LONGEST_VERSION);
        version = strspn(text, "0123456789") > 0 ? pmix_choice_read_version(text) : 0;
        free(text);
    }
    elf_close(&elf);
    return version;
}

/* It was shipped with the daemon, or came in the archive, or configure found it. */
static char *find_own(void)
{
    char *directory = file_beside_self(".");
    char *found =
        linked_find_on_path("$ORIGIN:$ORIGIN/lib:" PMIX_DIRECTORY, directory, PMIX_CHOICE_NAME);
    free(directory);
    return found;
}

static void add(struct list *paths, const char *path)
{
    if (path)
        list_add_unique(paths, path);
}

struct list pmix_choice_list(const struct list *daemon_variables, const char *program,
                             const struct list *environment)
{
    char *chosen = linked_find_on_path(environment_get(daemon_variables, "LD_LIBRARY_PATH"), "",
                                       PMIX_CHOICE_NAME);
    char *own = find_own();
    char *linked = program ? linked_find(program, PMIX_CHOICE_NAME, environment) : NULL;
    const char *preloaded = environment_get(daemon_variables, "LD_PRELOAD");
    const int own_version = version_of(own);
    const int linked_version = version_of(linked);
    struct list paths = {0};
    add(&paths, preloaded && strstr(preloaded, "libpmix") ? PMIX_CHOICE_NAME : NULL);
    add(&paths, chosen);
    add(&paths, own_version >= WITH_SESSIONS ? own : NULL);
    add(&paths, linked_version > own_version || linked_version >= WITH_SESSIONS ? linked : NULL);
    add(&paths, PMIX_CHOICE_NAME);
    add(&paths, own);
    add(&paths, linked);
    free(linked);
    free(own);
    free(chosen);
    return paths;
}
