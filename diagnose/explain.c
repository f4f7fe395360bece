/* The text of load failures, with one function for each kind of loader error. The report groups
 * equal findings from many nodes by their text, so nothing here names a node, a process or an
 * address. */
#include "diagnose/explain.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/evidence.h"
#include "diagnose/exec.h"
#include "diagnose/search.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SYMBOLS_SHOWN = 4 };

/* One loader error, and what is needed to explain it. */
struct context {
    const struct diagnose_request *request;
    const struct load_map *map;
    const struct loader_error *error;
    const struct loaded *object; /* these two are NULL if the map does not have them */
    const struct loaded *user;
    struct search search;
};

static void add_needed_by(const struct context *context, struct finding *finding)
{
    const struct load_map *map = context->map;
    const struct loaded *object = context->user;
    if (!object) {
        if (*context->error->user)
            finding_detail(finding, DETAIL_NEEDED_BY, "%s", context->error->user);
        return;
    }
    struct buffer chain = {0};
    buffer_format(&chain, "%s", load_map_label(map, object));
    while (object != load_map_plugin(map) && (object = load_map_user(map, object)))
        buffer_format(&chain, ", which %s needs", load_map_label(map, object));
    finding_detail(finding, DETAIL_NEEDED_BY, "%s", buffer_text(&chain));
    buffer_clear(&chain);
}

/* Explains a library that is on the search path but that the loader ignored, because of a set-uid
 * program or a wrapper. Returns whether that is the case. */
static bool add_ignored_copy(const struct context *context, const struct place *place,
                             struct finding *finding)
{
    const struct load_map *map = context->map;
    if (!place || place->source >= PLACE_SYSTEM || map->count == 0)
        return false;
    const struct loaded *program = &map->objects[0];
    const char *privilege = exec_privilege(program->path);
    const bool from_variable = place->source == PLACE_LIBRARY_PATH;
    const bool is_secure = privilege && (from_variable || place->uses_origin_token);
    if (!is_secure && !(from_variable && map->wrapper))
        return false;
    finding_detail(finding, DETAIL_IT_IS_IN, "%s (from %s)", place->directory, place->origin);
    /* That directory is a new one in every job, so no run path can name it. */
    const bool is_shipped = text_equal(
        place->directory, environment_get(&context->request->environment, "MINIRUN_SHIPPED"));
    if (is_shipped) {
        finding_detail(finding, DETAIL_BUT, "the loader does not get or heed LD_LIBRARY_PATH");
        if (is_secure)
            finding_detail(finding, DETAIL_TRY, "install it there, or drop the privilege");
        else
            finding_detail(finding, DETAIL_TRY,
                           "install it there, or make %s pass LD_LIBRARY_PATH on",
                           text_base_name(map->wrapper));
    } else if (is_secure) {
        finding_detail(finding, DETAIL_BUT, "%s %s, so the loader ignores %s", program->name,
                       privilege, from_variable ? "LD_LIBRARY_PATH" : "$ORIGIN");
        finding_detail(finding, DETAIL_TRY, "link it with -Wl,-rpath,%s, or drop the privilege",
                       place->real_path);
    } else if (*place->directory != '/') {
        finding_detail(finding, DETAIL_BUT,
                       "the wrapper %s changed directory, or cleared or changed LD_LIBRARY_PATH",
                       map->wrapper);
        finding_detail(finding, DETAIL_TRY, "write %s in LD_LIBRARY_PATH, and make %s pass that on",
                       place->real_path, map->wrapper);
    } else {
        finding_detail(finding, DETAIL_BUT,
                       "the wrapper %s cleared or changed LD_LIBRARY_PATH in the environment",
                       map->wrapper);
        finding_detail(finding, DETAIL_TRY,
                       "make %s pass LD_LIBRARY_PATH on, or link with -Wl,-rpath,%s", map->wrapper,
                       place->real_path);
    }
    return true;
}

static bool is_privileged(const struct context *context)
{
    return context->map->count > 0 && exec_privilege(context->map->objects[0].path);
}

static const struct place *first_absent_place(const struct search *search)
{
    for (size_t i = 0; i < search->count && search->places[i].source < PLACE_SYSTEM; i++)
        if (!search->places[i].real_path)
            return &search->places[i];
    return NULL;
}

static struct finding *explain_missing(const struct context *context)
{
    const char *name = context->error->object;
    struct finding *finding = finding_create(STAGE_PROGRAM, FINDING_LIBRARY_NOT_FOUND, name,
                                             "library %s not found", name);
    add_needed_by(context, finding);
    if (strchr(name, '/')) {
        char *flaw = elf_flaw(name);
        if (flaw && file_exists(name))
            finding_detail(finding, DETAIL_NEAR_MISS, "%s %s", name, flaw);
        finding_detail(finding, DETAIL_TRY, "install it there, at that very path");
        free(flaw);
        return finding;
    }
    const struct place *copy = search_usable_copy(&context->search, name);
    if (add_ignored_copy(context, copy, finding))
        return finding;
    const bool has_same_name = search_describe(&context->search, name, finding);
    const struct place *absent = first_absent_place(&context->search);
    if (copy && copy->source == PLACE_LIBRARY_PATH && *copy->directory != '/')
        finding_detail(finding, DETAIL_TRY,
                       "write %s in LD_LIBRARY_PATH, in case a wrapper changes directory",
                       copy->real_path);
    else if (!has_same_name && is_privileged(context) && (copy || !absent))
        finding_detail(finding, DETAIL_TRY, "install it there, or link with -Wl,-rpath,%s",
                       copy ? copy->real_path : "DIRECTORY");
    else if (copy)
        finding_detail(finding, DETAIL_TRY, "add %s to LD_LIBRARY_PATH", copy->directory);
    else if (has_same_name)
        finding_detail(finding, DETAIL_TRY, "repair or replace that file");
    else if (absent)
        finding_detail(finding, DETAIL_TRY, "mount or create %s there, if that is where it belongs",
                       absent->directory);
    else
        finding_detail(finding, DETAIL_TRY,
                       "install it there, or add its directory to LD_LIBRARY_PATH");
    return finding;
}

static struct finding *explain_unusable(const struct context *context)
{
    const struct loader_error *error = context->error;
    const bool is_found = context->object && *context->object->path;
    const char *path = is_found ? context->object->path : error->object;
    const char *name = text_base_name(path);
    char *flaw = file_exists(path) ? elf_flaw(path) : NULL;
    char *mount = exec_forbidding_mount(path);
    struct finding *finding = NULL;
    if (flaw)
        finding = finding_create(STAGE_PROGRAM, FINDING_LIBRARY_DAMAGED, name, "library %s %s",
                                 path, flaw);
    else if (mount)
        finding = finding_create(STAGE_PROGRAM, FINDING_LIBRARY_NOEXEC, name,
                                 "library %s is on %s, which is mounted noexec", path, mount);
    else
        finding = finding_create(STAGE_PROGRAM, FINDING_LIBRARY_UNUSABLE, name,
                                 "library %s will not load: %s", path, error->detail);
    add_needed_by(context, finding);
    if (flaw || mount)
        finding_detail(finding, DETAIL_TRY, "%s",
                       flaw ? "repair or replace that file" : "move it to another file system");
    free(flaw);
    free(mount);
    return finding;
}

/* Advises how to make the loader use another copy of a library. An RPATH is searched before
 * LD_LIBRARY_PATH. */
static void advise_other_copy(const struct context *context, const char *path,
                              const char *usual_advice, struct finding *finding)
{
    const struct place *place = search_usable_copy(&context->search, text_base_name(path));
    if (is_privileged(context))
        finding_detail(finding, DETAIL_TRY,
                       "replace that file, or link with -Wl,-rpath to another: a privileged\n"
                       "program ignores LD_LIBRARY_PATH");
    else if (place && place->source == PLACE_RPATH)
        finding_detail(
            finding, DETAIL_TRY,
            "replace that file; or link with -Wl,--enable-new-dtags, and put another first\n"
            "on LD_LIBRARY_PATH: %s comes before that",
            place->origin);
    else if (context->map->wrapper)
        finding_detail(finding, DETAIL_TRY, "%s, as %s passes it on", usual_advice,
                       context->map->wrapper);
    else
        finding_detail(finding, DETAIL_TRY, "%s", usual_advice);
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

static struct finding *explain_version(const struct context *context)
{
    const struct loader_error *error = context->error;
    const char *name = text_base_name(error->object);
    struct list needed = {0};
    list_add(&needed, error->detail);
    for (const struct loader_error *other = context->map->loader_errors; other; other = other->next)
        if (other->kind == LOADER_ERROR_VERSION && text_equal(text_base_name(other->object), name))
            list_add(&needed, other->detail);
    struct list present = {0};
    struct elf elf = elf_open(error->object);
    elf_versions(&elf, &present);
    elf_close(&elf);
    const char *wanted = newest_like(&needed, error->detail);
    const char *newest = newest_like(&present, wanted);

    const bool is_older = !newest || strverscmp(newest, wanted) < 0;
    struct finding *finding =
        finding_create(STAGE_PROGRAM, FINDING_LIBRARY_TOO_OLD, name, "%s %s", error->object,
                       is_older ? "is too old" : "has dropped a version");
    add_needed_by(context, finding);
    finding_detail(finding, DETAIL_NEEDS, "%s; %s%s", wanted,
                   newest ? "the newest there is " : "it has no such version there",
                   newest ? newest : "");
    if (text_starts(wanted, "GLIBC_") || !is_older)
        finding_detail(finding, DETAIL_TRY, "build against the libraries that the node has");
    else
        advise_other_copy(context, error->object,
                          "update it there, or put a newer one first on LD_LIBRARY_PATH", finding);
    list_clear(&needed);
    list_clear(&present);
    return finding;
}

void explain_some(struct finding *finding, enum detail_key key, const struct list *names,
                  size_t most)
{
    struct buffer text = {0};
    for (size_t i = 0; i < names->count && i < most; i++) {
        buffer_separate(&text, ", ");
        buffer_format(&text, "%s", names->items[i]);
    }
    if (names->count > most)
        buffer_format(&text, " and %zu more", names->count - most);
    if (names->count > 0)
        finding_detail(finding, key, "%s", buffer_text(&text));
    buffer_clear(&text);
}

static void add_other_symbols(const struct context *context, struct finding *finding)
{
    struct list names = {0};
    for (const struct loader_error *other = context->map->loader_errors; other; other = other->next)
        if (other->kind == LOADER_ERROR_SYMBOL && !text_equal(other->detail, finding->subject) &&
            load_map_find(context->map, other->user) == context->user)
            list_add(&names, other->detail);
    explain_some(finding, DETAIL_ALSO_LACKS, &names, MOST_SYMBOLS_SHOWN);
    list_clear(&names);
}

/* Lists the object's direct dependencies: one of them probably had the symbol at link time. */
static void add_direct_libraries(const struct context *context, struct finding *finding)
{
    static const char parts_of_glibc[] = "libc.so* libm.so* libdl.so* librt.so* libpthread.so*";
    struct list sonames = {0};
    struct buffer paths = {0};
    elf_file_needs(context->user ? context->user->path : "", &sonames);
    for (size_t i = 0; i < sonames.count; i++) {
        const struct loaded *library = load_map_find(context->map, sonames.items[i]);
        if (library && !text_matches(sonames.items[i], parts_of_glibc)) {
            buffer_separate(&paths, ",\n");
            buffer_format(&paths, "%s", load_map_label(context->map, library));
        }
    }
    if (paths.length)
        finding_detail(finding, DETAIL_NOT_IN, "%s", buffer_text(&paths));
    buffer_clear(&paths);
    list_clear(&sonames);
}

static struct finding *explain_symbol(const struct context *context)
{
    const char *symbol = context->error->detail;
    struct finding *finding = finding_create(STAGE_PROGRAM, FINDING_SYMBOL_NOT_FOUND, symbol,
                                             "symbol %s is undefined", symbol);
    add_needed_by(context, finding);
    add_other_symbols(context, finding);
    char *definer = search_definer(&context->search, symbol);
    const struct loaded *loaded = definer ? load_map_find(context->map, definer) : NULL;
    if (!definer || (loaded && text_equal(loaded->path, definer))) {
        add_direct_libraries(context, finding);
        finding_detail(finding, DETAIL_TRY,
                       "install the libraries that it was built with, or rebuild it");
    } else if (loaded) {
        finding_detail(finding, DETAIL_DEFINED_IN, "%s, but the loader takes %s", definer,
                       loaded->path);
        advise_other_copy(context, loaded->path, "put the right copy first on LD_LIBRARY_PATH",
                          finding);
    } else if (load_map_plugin(context->map)) {
        finding_detail(finding, DETAIL_DEFINED_IN,
                       "%s, which the plug-in does not list as a dependency;\n"
                       "a library that was opened RTLD_LOCAL keeps its symbols to itself",
                       definer);
        finding_detail(finding, DETAIL_TRY, "open that with RTLD_GLOBAL, or add -x LD_PRELOAD=%s",
                       definer);
    } else {
        finding_detail(finding, DETAIL_DEFINED_IN, "%s, which it is not linked with", definer);
        finding_detail(finding, DETAIL_TRY, "link it with that library");
    }
    free(definer);
    return finding;
}

static struct finding *explain_cpu(const struct context *context)
{
    const char *object = context->error->object;
    struct finding *finding =
        finding_create(STAGE_PROGRAM, FINDING_PROGRAM_NEEDS_NEWER_CPU, object,
                       "%s needs a higher CPU ISA level than the node has", object);
    char *model = evidence_cpu();
    finding_detail(finding, DETAIL_CPU_THERE, "%s", model);
    finding_detail(finding, DETAIL_TRY, "build it with a lower -march, or leave the node out");
    free(model);
    return finding;
}

struct finding *explain_preload(const struct loader_error *error)
{
    struct finding *finding =
        finding_create(STAGE_PROGRAM, FINDING_PRELOAD_IGNORED, error->object,
                       "%s cannot be preloaded and is ignored: %s", error->object, error->detail);
    finding_detail(finding, DETAIL_TRY, "install it there, or take it out of LD_PRELOAD");
    return finding_as_warning(finding);
}

struct finding *explain_loader_error(const struct diagnose_request *request,
                                     const struct load_map *map, const struct loader_error *error)
{
    static struct finding *(*const explainers[])(const struct context *) = {
        [LOADER_ERROR_MISSING] = explain_missing, [LOADER_ERROR_UNUSABLE] = explain_unusable,
        [LOADER_ERROR_VERSION] = explain_version, [LOADER_ERROR_SYMBOL] = explain_symbol,
        [LOADER_ERROR_CPU] = explain_cpu,
    };
    if (error->kind == LOADER_ERROR_PRELOAD)
        return explain_preload(error);
    struct context context = {.request = request,
                              .map = map,
                              .error = error,
                              .object = load_map_find(map, error->object),
                              .user = load_map_find(map, error->user)};
    const struct loaded *plugin = load_map_plugin(map);
    if (!*error->user && context.object && context.object != plugin)
        context.user = load_map_user(map, context.object);
    context.search = search_create(request, map, context.user);
    struct finding *finding = explainers[error->kind](&context);
    search_clear(&context.search);

    finding->stage = plugin ? STAGE_PLUGIN : request->stage;
    if (plugin && context.object != plugin)
        text_replace(&finding->message,
                     text_format("plug-in %s will not load: %s", plugin->path, finding->message));
    finding->status = STATUS_CANNOT_LOAD;
    finding_quote(finding, error->line);
    return finding;
}

/* Would this error repeat another? One finding is enough for each library, and for each object with
 * undefined symbols. A bad library also explains any undefined symbol. */
static bool is_covered(const struct loader_error *chain, const struct loader_error *error)
{
    bool is_earlier = true;
    for (const struct loader_error *other = chain; other; other = other->next) {
        is_earlier = is_earlier && other != error;
        if (error->kind == LOADER_ERROR_SYMBOL && loader_error_is_of_library(other))
            return true;
        if (is_earlier && other->kind == error->kind &&
            (other->kind == LOADER_ERROR_SYMBOL ? text_equal(other->user, error->user)
                                                : text_equal(other->object, error->object)))
            return true;
    }
    return false;
}

struct finding *explain_load_map(const struct diagnose_request *request, const struct load_map *map,
                                 enum symbols symbols)
{
    struct finding *findings = NULL;
    for (const struct loader_error *one = map->loader_errors; one; one = one->next)
        if ((symbols == SYMBOLS_COUNT || one->kind != LOADER_ERROR_SYMBOL) &&
            !is_covered(map->loader_errors, one))
            finding_append(&findings, explain_loader_error(request, map, one));
    return findings;
}

struct finding *explain_ignored_preloads(const char *text, struct list *known)
{
    struct loader_error *loader_errors = NULL;
    struct finding *warnings = NULL;
    if (strstr(text, "cannot be preloaded"))
        loader_error_parse(&loader_errors, text);
    for (const struct loader_error *one = loader_errors; one; one = one->next) {
        if (one->kind == LOADER_ERROR_PRELOAD && !list_contains(known, one->object)) {
            list_add(known, one->object);
            finding_append(&warnings, explain_preload(one));
        }
    }
    loader_error_destroy(loader_errors);
    return warnings;
}
