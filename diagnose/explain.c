/* The wording of load failures. Equal findings of many nodes are grouped by their text, so nothing
 * here names a node, a process or an address. */
#include "diagnose/explain.h"

#include "common/file.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/evidence.h"
#include "diagnose/exec.h"
#include "diagnose/search.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SYMBOLS_SHOWN = 4 };

/* One complaint and its background. */
struct matter {
    const struct inquiry *inquiry;
    const struct load_map *map;
    const struct complaint *complaint;
    const struct loaded *object; /* these two are NULL if the map does not have them */
    const struct loaded *user;
    struct search search;
};

static void add_needed_by(const struct matter *matter, struct finding *finding)
{
    const struct load_map *map = matter->map;
    const struct loaded *object = matter->user;
    if (!object) {
        if (*matter->complaint->user)
            finding_detail(finding, "needed by", "%s", matter->complaint->user);
        return;
    }
    struct buffer chain = {0};
    buffer_format(&chain, "%s", load_map_label(map, object));
    while (object != load_map_plugin(map) && (object = load_map_user(map, object)))
        buffer_format(&chain, ", which %s needs", load_map_label(map, object));
    finding_detail(finding, "needed by", "%s", buffer_text(&chain));
    buffer_clear(&chain);
}

/* The case in which ldd finds the library and the process did not. Returns whether it applies. */
static bool add_ignored_copy(const struct matter *matter, const struct place *place,
                             struct finding *finding)
{
    const struct load_map *map = matter->map;
    if (!place || place->source >= PLACE_SYSTEM || map->count == 0)
        return false;
    const struct loaded *program = &map->objects[0];
    const char *privilege = exec_privilege(program->path);
    const bool from_variable = place->source == PLACE_LIBRARY_PATH;
    const bool is_secure = privilege && (from_variable || place->uses_origin_token);
    if (!is_secure && !(from_variable && map->wrapper))
        return false;
    finding_detail(finding, "it is in", "%s (from %s)", place->directory, place->origin);
    if (is_secure) {
        finding_detail(finding, "but", "%s %s, so the loader ignores %s", program->name, privilege,
                       from_variable ? "LD_LIBRARY_PATH" : "$ORIGIN");
        finding_detail(finding, "try", "link it with -Wl,-rpath,%s, or drop the privilege",
                       place->real_path);
    } else if (*place->directory != '/') {
        finding_detail(finding, "but",
                       "the wrapper %s changed directory, or cleared or changed LD_LIBRARY_PATH",
                       map->wrapper);
        finding_detail(finding, "try", "write %s in LD_LIBRARY_PATH, and make %s pass that on",
                       place->real_path, map->wrapper);
    } else {
        finding_detail(finding, "but",
                       "the wrapper %s cleared or changed LD_LIBRARY_PATH in the environment",
                       map->wrapper);
        finding_detail(finding, "try",
                       "make %s pass LD_LIBRARY_PATH on, or link with -Wl,-rpath,%s", map->wrapper,
                       place->real_path);
    }
    return true;
}

static const struct place *first_absent_place(const struct search *search)
{
    for (size_t i = 0; i < search->count && search->places[i].source < PLACE_SYSTEM; i++)
        if (!search->places[i].real_path)
            return &search->places[i];
    return NULL;
}

static struct finding *explain_missing(const struct matter *matter)
{
    const char *name = matter->complaint->object;
    struct finding *finding =
        finding_create("", "library-not-found", name, "library %s not found", name);
    add_needed_by(matter, finding);
    if (strchr(name, '/')) {
        char *flaw = elf_flaw(name);
        if (flaw && file_exists(name))
            finding_detail(finding, "near miss", "%s %s", name, flaw);
        finding_detail(finding, "try", "install it there, at that very path");
        free(flaw);
        return finding;
    }
    const struct place *copy = search_sound_copy(&matter->search, name);
    if (add_ignored_copy(matter, copy, finding))
        return finding;
    const bool has_namesake = search_describe(&matter->search, name, finding);
    const struct place *absent = first_absent_place(&matter->search);
    if (copy && copy->source == PLACE_LIBRARY_PATH && *copy->directory != '/')
        finding_detail(finding, "try",
                       "write %s in LD_LIBRARY_PATH, in case a wrapper changes directory",
                       copy->real_path);
    else if (copy)
        finding_detail(finding, "try", "add %s to LD_LIBRARY_PATH", copy->directory);
    else if (has_namesake)
        finding_detail(finding, "try", "repair or replace that file");
    else if (absent)
        finding_detail(finding, "try", "mount or create %s there, if that is where it belongs",
                       absent->directory);
    else
        finding_detail(finding, "try", "install it there, or add its directory to LD_LIBRARY_PATH");
    return finding;
}

static struct finding *explain_unusable(const struct matter *matter)
{
    const struct complaint *complaint = matter->complaint;
    const bool is_found = matter->object && *matter->object->path;
    const char *path = is_found ? matter->object->path : complaint->object;
    const char *name = text_base_name(path);
    char *flaw = file_exists(path) ? elf_flaw(path) : NULL;
    char *mount = exec_forbidding_mount(path);
    struct finding *finding = NULL;
    if (flaw)
        finding = finding_create("", "library-damaged", name, "library %s %s", path, flaw);
    else if (mount)
        finding = finding_create("", "library-noexec", name,
                                 "library %s is on %s, which is mounted noexec", path, mount);
    else
        finding = finding_create("", "library-unusable", name, "library %s will not load: %s", path,
                                 complaint->detail);
    add_needed_by(matter, finding);
    if (flaw || mount)
        finding_detail(finding, "try", "%s",
                       flaw ? "repair or replace that file" : "move it to another file system");
    free(flaw);
    free(mount);
    return finding;
}

/* Says how to have the loader take another copy of a library. An RPATH beats LD_LIBRARY_PATH. */
static void advise_other_copy(const struct matter *matter, const char *path,
                              const char *usual_advice, struct finding *finding)
{
    const struct place *place = search_sound_copy(&matter->search, text_base_name(path));
    if (place && text_starts(place->origin, "the RPATH"))
        finding_detail(finding, "try",
                       "replace that file, or link with -Wl,--enable-new-dtags:\n"
                       "%s comes before LD_LIBRARY_PATH",
                       place->origin);
    else
        finding_detail(finding, "try", "%s", usual_advice);
}

/* Of the versions in the same series as `like` (GLIBC_2.17, GLIBC_2.34), the newest, or NULL. */
static const char *newest_like(const struct list *versions, const char *like)
{
    const size_t series = strcspn(like, "0123456789");
    const char *newest = NULL;
    for (size_t i = 0; i < versions->count; i++) {
        const char *version = versions->items[i];
        if (strcspn(version, "0123456789") == series && strncmp(version, like, series) == 0 &&
            (!newest || strverscmp(version, newest) > 0))
            newest = version;
    }
    return newest;
}

static struct finding *explain_version(const struct matter *matter)
{
    const struct complaint *complaint = matter->complaint;
    const char *name = text_base_name(complaint->object);
    struct list needed = {0};
    list_add(&needed, complaint->detail);
    for (const struct complaint *other = matter->map->complaints; other; other = other->next)
        if (other->kind == COMPLAINT_VERSION && text_equal(text_base_name(other->object), name))
            list_add(&needed, other->detail);
    struct list present = {0};
    struct elf elf = elf_open(complaint->object);
    elf_versions(&elf, &present);
    elf_close(&elf);
    const char *wanted = newest_like(&needed, complaint->detail);
    const char *newest = newest_like(&present, wanted);

    const bool is_older = !newest || strverscmp(newest, wanted) < 0;
    struct finding *finding =
        finding_create("", "library-too-old", name, "%s %s", complaint->object,
                       is_older ? "is too old" : "has dropped a version");
    add_needed_by(matter, finding);
    finding_detail(finding, "needs", "%s; %s%s", wanted,
                   newest ? "the newest there is " : "it has no such version there",
                   newest ? newest : "");
    if (text_starts(wanted, "GLIBC_") || !is_older)
        finding_detail(finding, "try", "build against the libraries that the node has");
    else
        advise_other_copy(matter, complaint->object,
                          "update it there, or put a newer one on LD_LIBRARY_PATH", finding);
    list_clear(&needed);
    list_clear(&present);
    return finding;
}

void explain_some(struct finding *finding, const char *label, const struct list *names, size_t most)
{
    struct buffer text = {0};
    for (size_t i = 0; i < names->count && i < most; i++) {
        buffer_separate(&text, ", ");
        buffer_format(&text, "%s", names->items[i]);
    }
    if (names->count > most)
        buffer_format(&text, " and %zu more", names->count - most);
    if (names->count > 0)
        finding_detail(finding, label, "%s", buffer_text(&text));
    buffer_clear(&text);
}

static void add_other_symbols(const struct matter *matter, struct finding *finding)
{
    struct list names = {0};
    for (const struct complaint *other = matter->map->complaints; other; other = other->next)
        if (other->kind == COMPLAINT_SYMBOL && !text_equal(other->detail, finding->subject) &&
            load_map_find(matter->map, other->user) == matter->user)
            list_add(&names, other->detail);
    explain_some(finding, "also lacks", &names, MOST_SYMBOLS_SHOWN);
    list_clear(&names);
}

/* One of the user's own libraries most likely had the symbol when it was linked. */
static void add_direct_libraries(const struct matter *matter, struct finding *finding)
{
    static const char parts_of_glibc[] = "libc.so* libm.so* libdl.so* librt.so* libpthread.so*";
    struct list sonames = {0};
    struct buffer paths = {0};
    inquiry_needed_libraries(matter->user ? matter->user->path : "", &sonames);
    for (size_t i = 0; i < sonames.count; i++) {
        const struct loaded *library = load_map_find(matter->map, sonames.items[i]);
        if (library && !text_matches(sonames.items[i], parts_of_glibc)) {
            buffer_separate(&paths, ",\n");
            buffer_format(&paths, "%s", load_map_label(matter->map, library));
        }
    }
    if (paths.length)
        finding_detail(finding, "not in", "%s", buffer_text(&paths));
    buffer_clear(&paths);
    list_clear(&sonames);
}

static struct finding *explain_symbol(const struct matter *matter)
{
    const char *symbol = matter->complaint->detail;
    struct finding *finding =
        finding_create("", "symbol-not-found", symbol, "symbol %s is undefined", symbol);
    add_needed_by(matter, finding);
    add_other_symbols(matter, finding);
    char *definer = search_definer(&matter->search, symbol);
    const struct loaded *loaded = definer ? load_map_find(matter->map, definer) : NULL;
    if (!definer || (loaded && text_equal(loaded->path, definer))) {
        add_direct_libraries(matter, finding);
        finding_detail(finding, "try",
                       "install the libraries that it was built with, or rebuild it");
    } else if (loaded) {
        finding_detail(finding, "defined in", "%s, but the loader takes %s", definer, loaded->path);
        advise_other_copy(matter, loaded->path, "put the right copy first on LD_LIBRARY_PATH",
                          finding);
    } else if (load_map_plugin(matter->map)) {
        finding_detail(finding, "defined in",
                       "%s, which the plug-in does not list as a dependency;\n"
                       "a library that was opened RTLD_LOCAL keeps its symbols to itself",
                       definer);
        finding_detail(finding, "try", "open that with RTLD_GLOBAL, or add -x LD_PRELOAD=%s",
                       definer);
    } else {
        finding_detail(finding, "defined in", "%s, which it is not linked with", definer);
        finding_detail(finding, "try", "link it with that library");
    }
    free(definer);
    return finding;
}

static struct finding *explain_cpu(const struct matter *matter)
{
    const char *object = matter->complaint->object;
    struct finding *finding =
        finding_create("", "program-needs-newer-cpu", object,
                       "%s needs a higher CPU ISA level than the node has", object);
    char *model = evidence_cpu();
    finding_detail(finding, EVIDENCE_CPU, "%s", model);
    finding_detail(finding, "try", "build it with a lower -march, or leave the node out");
    free(model);
    return finding;
}

struct finding *explain_preload(const struct complaint *complaint)
{
    struct finding *finding = finding_create("program", "preload-ignored", complaint->object,
                                             "%s cannot be preloaded and is ignored: %s",
                                             complaint->object, complaint->detail);
    finding_detail(finding, "try", "install it there, or take it out of LD_PRELOAD");
    return finding_as_warning(finding);
}

struct finding *explain_complaint(const struct inquiry *inquiry, const struct load_map *map,
                                  const struct complaint *complaint)
{
    static struct finding *(*const explainers[])(const struct matter *) = {
        [COMPLAINT_MISSING] = explain_missing, [COMPLAINT_UNUSABLE] = explain_unusable,
        [COMPLAINT_VERSION] = explain_version, [COMPLAINT_SYMBOL] = explain_symbol,
        [COMPLAINT_CPU] = explain_cpu,
    };
    if (complaint->kind == COMPLAINT_PRELOAD)
        return explain_preload(complaint);
    struct matter matter = {.inquiry = inquiry,
                            .map = map,
                            .complaint = complaint,
                            .object = load_map_find(map, complaint->object),
                            .user = load_map_find(map, complaint->user)};
    const struct loaded *plugin = load_map_plugin(map);
    if (!*complaint->user && matter.object && matter.object != plugin)
        matter.user = load_map_user(map, matter.object);
    matter.search = search_create(inquiry, map, matter.user);
    struct finding *finding = explainers[complaint->kind](&matter);
    search_clear(&matter.search);

    text_replace(&finding->stage, text_copy(plugin ? "plugin" : inquiry->stage));
    if (plugin && matter.object != plugin)
        text_replace(&finding->message,
                     text_format("plug-in %s will not load: %s", plugin->path, finding->message));
    finding->status = STATUS_CANNOT_LOAD;
    finding_quote(finding, complaint->line);
    return finding;
}

/* One finding per library, and one per user of undefined symbols, tells the whole story. */
static bool is_covered(const struct complaint *chain, const struct complaint *complaint)
{
    bool is_earlier = true;
    for (const struct complaint *other = chain; other; other = other->next) {
        is_earlier = is_earlier && other != complaint;
        if (complaint->kind == COMPLAINT_SYMBOL && complaint_is_of_library(other))
            return true;
        if (is_earlier && other->kind == complaint->kind &&
            (other->kind == COMPLAINT_SYMBOL ? text_equal(other->user, complaint->user)
                                             : text_equal(other->object, complaint->object)))
            return true;
    }
    return false;
}

struct finding *explain_load_map(const struct inquiry *inquiry, const struct load_map *map,
                                 enum symbols symbols)
{
    struct finding *findings = NULL;
    for (const struct complaint *one = map->complaints; one; one = one->next)
        if ((symbols == SYMBOLS_COUNT || one->kind != COMPLAINT_SYMBOL) &&
            !is_covered(map->complaints, one))
            finding_append(&findings, explain_complaint(inquiry, map, one));
    return findings;
}
