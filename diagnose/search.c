/* Repeats the loader's search for a library, to show where it looked. Nearby directories are
 * searched too, for a copy that the user may have meant. */
#include "diagnose/search.h"

#include "common/clock.h"
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/exec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCAN_SECONDS 0.7

enum { MOST_NEAR_MISSES = 4, MOST_PLACES_SHOWN = 4 };

/* Takes over `place.directory`. A directory counts once, under whatever name. */
static void add_place(struct search *search, struct place place)
{
    place.real_path = realpath(place.directory, NULL);
    bool is_wanted = place.real_path || place.source < PLACE_SYSTEM;
    for (const struct place *old = search->places; old != search->places + search->count; old++)
        if (text_equal(place.real_path, old->real_path) ||
            text_equal(place.directory, old->directory))
            is_wanted = false;
    if (!is_wanted) {
        free(place.directory);
        free(place.real_path);
        return;
    }
    if (place.source == PLACE_NEARBY)
        text_replace(&place.directory, text_copy(place.real_path));
    place.origin = text_copy(place.origin);
    search->places = memory_grow(search->places, search->count, sizeof place);
    search->places[search->count++] = place;
}

/* Adds each element of a search path, in which $ORIGIN is the directory of the file `owner`. */
static void add_path(struct search *search, const char *path, const char *owner, struct place place)
{
    char *home = text_directory_name(owner);
    const char *separators = place.source == PLACE_LIBRARY_PATH ? ":;" : ":";
    for (const char *at = path && *path ? path : NULL, *end = NULL; at;
         at = *end ? end + 1 : NULL) {
        end = at + strcspn(at, separators);
        char *element = text_copy_part(at, (size_t)(end - at));
        const char *rest = text_after(element, "$ORIGIN");
        if (!rest)
            rest = text_after(element, "${ORIGIN}");
        place.uses_origin_token = rest;
        place.directory =
            rest ? text_format("%s%s", home, rest) : text_copy(*element ? element : ".");
        add_place(search, place);
        free(element);
    }
    free(home);
}

static void add_run_path(struct search *search, const struct loaded *object,
                         enum place_source source)
{
    const bool is_rpath = source == PLACE_RPATH;
    struct elf elf = elf_open(object->path);
    char *origin = text_format("the %s of %s", is_rpath ? "RPATH" : "RUNPATH",
                               load_map_label(search->map, object));
    add_path(search, is_rpath ? elf.rpath : elf.runpath, object->path,
             (struct place){.source = source, .origin = origin});
    free(origin);
    elf_close(&elf);
}

/* In the loader's order. */
static void add_searched_places(struct search *search, const struct diagnose_request *request,
                                const struct loaded *user)
{
    const struct load_map *map = search->map;
    /* An RPATH is inherited, unless `user` has a RUNPATH. A RUNPATH is not inherited. */
    struct elf elf = elf_open(user ? user->path : "");
    for (const struct loaded *object = user; object && !*elf.runpath;
         object = load_map_user(map, object))
        add_run_path(search, object, PLACE_RPATH);
    elf_close(&elf);
    add_path(search, environment_get(&request->environment, "LD_LIBRARY_PATH"),
             map->objects ? map->objects[0].path : "",
             (struct place){.source = PLACE_LIBRARY_PATH, .origin = "LD_LIBRARY_PATH"});
    if (user)
        add_run_path(search, user, PLACE_RUNPATH);

    const struct loaded *libc = load_map_find(map, "libc.so.6");
    add_path(search, libc && *libc->path ? "$ORIGIN:/usr/lib64:/usr/lib" : "/usr/lib64:/usr/lib",
             libc ? libc->path : "", (struct place){.source = PLACE_SYSTEM, .origin = ""});
}

/* Directories that the loader does not search, but where the user may have put the library. */
static void add_other_places(struct search *search, const struct diagnose_request *request,
                             const struct loaded *user)
{
    const struct load_map *map = search->map;
    const struct place nearby = {.source = PLACE_NEARBY, .origin = ""};
    for (const struct loaded *object = user; object; object = load_map_user(map, object))
        add_run_path(search, object, PLACE_INDIRECT_RUNPATH);
    for (const struct loaded *object = user; object; object = load_map_user(map, object))
        add_path(search, "$ORIGIN:$ORIGIN/lib:$ORIGIN/..:$ORIGIN/../lib:$ORIGIN/../lib64",
                 object->path, nearby);
    for (size_t i = 0; i < request->objects.count; i++)
        add_path(search, "$ORIGIN", request->objects.items[i], nearby);
    add_path(search, ".:lib", "", nearby);
    add_path(search, "/usr/local/lib:/usr/local/lib64", "", nearby);
}

struct search search_create(const struct diagnose_request *request, const struct load_map *map,
                            const struct loaded *user)
{
    struct search search = {.map = map};
    if (!user)
        user = map->objects;
    add_searched_places(&search, request, user);
    add_other_places(&search, request, user);
    return search;
}

void search_clear(struct search *search)
{
    for (size_t i = 0; i < search->count; i++) {
        free(search->places[i].directory);
        free(search->places[i].real_path);
        free(search->places[i].origin);
    }
    free(search->places);
    *search = (struct search){0};
}

const struct place *search_usable_copy(const struct search *search, const char *name)
{
    for (size_t i = 0; i < search->count; i++) {
        char *path = text_join_path(search->places[i].directory, name);
        char *flaw = elf_flaw(path);
        const bool is_usable = !flaw;
        free(flaw);
        free(path);
        if (is_usable)
            return &search->places[i];
    }
    return NULL;
}

/* A long search path is cut short, but the directories that are absent matter most. */
static void describe_places(const struct search *search, struct finding *finding)
{
    const struct load_map *map = search->map;
    const char *privilege = map->count ? exec_privilege(map->objects[0].path) : NULL;
    struct buffer text = {0};
    size_t shown = 0;
    size_t count = 0;
    for (; count < search->count && search->places[count].source < PLACE_SYSTEM; count++) {
        const struct place *place = &search->places[count];
        const bool is_absent = !place->real_path && !strchr(place->directory, '$');
        if (shown >= MOST_PLACES_SHOWN * (is_absent ? 2U : 1U))
            continue;
        shown++;
        buffer_format(&text, "%s (from %s", place->directory, place->origin);
        const bool is_ignored =
            privilege && (place->source == PLACE_LIBRARY_PATH || place->uses_origin_token);
        if (is_absent && !is_ignored)
            finding_detail(finding, DETAIL_ABSENT_DIRECTORY, "%s", place->directory);
        if (is_ignored)
            buffer_format(&text, "; ignored, as the program %s", privilege);
        else if (is_absent)
            buffer_format(&text, "; no such directory there");
        else if (access(place->directory, X_OK) < 0 && errno == EACCES)
            buffer_format(&text, "; no permission to enter it");
        buffer_format(&text, "),\n");
    }
    if (count > shown)
        buffer_format(&text, "%zu more, ", count - shown);
    buffer_format(&text, count ? "then the system's directories"
                               : "only the system's directories (no LD_LIBRARY_PATH, no run path)");
    if (map->wrapper)
        buffer_format(&text, ",\nunless %s changed the search", map->wrapper);
    finding_detail(finding, DETAIL_LOOKED_IN, "%s", buffer_text(&text));
    buffer_clear(&text);
}

/* Why the loader did not use the file with the right name in `place`. Allocated. */
static char *describe_same_name(const struct place *place, const char *path)
{
    char *flaw = file_exists(path) ? elf_flaw(path) : text_copy("is a dangling link");
    if (flaw)
        return flaw;
    if (place->source == PLACE_INDIRECT_RUNPATH)
        return text_format("is on %s, which serves only direct dependencies", place->origin);
    return text_copy(place->source < PLACE_SYSTEM ? "looks sound now"
                                                  : "is in none of those directories");
}

/* Adds the files in `place` that are `name`, or another version of it. */
static bool find_near_misses(const struct place *place, const char *name, struct list *misses)
{
    const char *suffix = strstr(name, ".so");
    char *pattern =
        text_format("%.*s.so*", suffix ? (int)(suffix - name) : (int)strlen(name), name);
    struct list paths = {0};
    file_glob(place->directory, pattern, &paths);
    char *exact = text_join_path(place->directory, name);
    const bool has_same_name = list_contains(&paths, exact);
    char *why = has_same_name ? describe_same_name(place, exact) : NULL;
    if (why)
        list_format(misses, "%s %s", exact, why);
    for (size_t i = 0; i < paths.count && !has_same_name; i++) {
        struct elf elf = elf_open(paths.items[i]);
        if (text_equal(elf.soname, name))
            list_format(misses, "%s lacks the link named %s", paths.items[i], name);
        else if (text_equal(elf.soname, text_base_name(paths.items[i])))
            list_format(misses, "%s is another version", paths.items[i]);
        elf_close(&elf);
    }
    free(why);
    free(exact);
    free(pattern);
    list_clear(&paths);
    return has_same_name;
}

bool search_describe(const struct search *search, const char *name, struct finding *finding)
{
    describe_places(search, finding);
    struct list misses = {0};
    bool has_same_name = false;
    for (size_t i = 0; i < search->count; i++)
        has_same_name |= find_near_misses(&search->places[i], name, &misses);
    for (size_t i = 0; i < misses.count && i < MOST_NEAR_MISSES; i++)
        finding_detail(finding, DETAIL_NEAR_MISS, "%s", misses.items[i]);
    list_clear(&misses);
    return has_same_name;
}

typedef bool object_test(const struct elf *elf, const char *name);

/* The system's directories are large, so they get a time limit of their own. */
enum scope { IN_SYSTEM, OUTSIDE_SYSTEM };

/* The first shared object that passes the test. Allocated, or NULL. */
static char *scan(const struct search *search, enum scope scope, object_test *test,
                  const char *name)
{
    const double deadline = clock_now() + SCAN_SECONDS;
    struct list paths = {0};
    for (size_t i = 0; i < search->count; i++)
        if ((search->places[i].source == PLACE_SYSTEM) == (scope == IN_SYSTEM))
            file_glob(search->places[i].directory, "*.so*", &paths);
    char *found = NULL;
    for (size_t i = 0; i < paths.count && !found && clock_now() < deadline; i++) {
        /* libx.so.1.2 is only another name for libx.so.1, which sorts just before it. */
        if (i > 0 && text_starts(paths.items[i], paths.items[i - 1]) &&
            !text_ends(paths.items[i - 1], ".so"))
            continue;
        struct elf elf = elf_open(paths.items[i]);
        if (test(&elf, name))
            found = text_copy(paths.items[i]);
        elf_close(&elf);
    }
    list_clear(&paths);
    return found;
}

char *search_definer(const struct search *search, const char *symbol)
{
    char *found = scan(search, OUTSIDE_SYSTEM, elf_defines, symbol);
    return found ? found : scan(search, IN_SYSTEM, elf_defines, symbol);
}

static bool needs(const struct elf *elf, const char *soname)
{
    struct list sonames = {0};
    elf_needed(elf, &sonames);
    const bool result = list_contains(&sonames, soname);
    list_clear(&sonames);
    return result;
}

char *search_dependant(const struct search *search, const char *soname)
{
    return scan(search, OUTSIDE_SYSTEM, needs, soname);
}
