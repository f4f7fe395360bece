/* Runs the real loader in trace mode, and parses its LD_DEBUG output. The ldd-style listing is not
 * enough: it does not say which object needs which, and is not printed if a bad file stops the
 * loader. */
#include "diagnose/load_map.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/exec.h"

#include <stdlib.h>
#include <string.h>

#define PRELOAD_SEPARATORS " :"

const char *load_map_debug_text(const char *line)
{
    line += strspn(line, " ");
    const size_t digits = strspn(line, "0123456789");
    return digits && text_starts(line + digits, ":\t") ? line + digits + 2 : NULL;
}

char *load_map_debug_name(const char *text)
{
    const char *end = strstr(text, " [");
    return text_copy_part(text, end ? (size_t)(end - text) : strlen(text));
}

const struct loaded *load_map_find(const struct load_map *map, const char *name)
{
    const struct loaded *same_name = NULL;
    for (size_t i = 0; i < map->count && *name; i++) {
        const struct loaded *object = &map->objects[i];
        if (text_equal(object->name, name) || text_equal(object->path, name))
            return object;
        if (!same_name && (text_equal(text_base_name(object->name), text_base_name(name)) ||
                           text_equal(text_base_name(object->path), text_base_name(name))))
            same_name = object;
    }
    return same_name;
}

const struct loaded *load_map_plugin(const struct load_map *map)
{
    return map->root > 0 ? &map->objects[map->root] : NULL;
}

const struct loaded *load_map_user(const struct load_map *map, const struct loaded *object)
{
    return object == map->objects ? NULL : &map->objects[object->user];
}

const char *load_map_label(const struct load_map *map, const struct loaded *object)
{
    return object == map->objects || !*object->path ? object->name : object->path;
}

/* "NAME [0];  needed by USER [0]", or for the program "NAME [0];  generating link map". */
static void add_object(struct load_map *map, const char *text)
{
    const char *needed_by = text_after(text, ";  needed by ");
    char *user_name = load_map_debug_name(needed_by ? needed_by : "");
    const struct loaded *user = load_map_find(map, user_name);
    const struct loaded object = {.name = load_map_debug_name(text),
                                  .path = text_copy(""),
                                  .user = user ? (size_t)(user - map->objects) : 0};
    map->objects = memory_grow(map->objects, map->count, sizeof object);
    map->objects[map->count++] = object;
    free(user_name);
}

/* `tried` is the file that the loader opened last while seeking the newest object. */
static void read_debug_line(struct load_map *map, const char *text, const char **tried)
{
    if (text_starts(text, "  trying file="))
        *tried = text_after(text, "=");
    if (!text_starts(text, "file="))
        return;
    if (map->count == 0 || strstr(text, ";  needed by ")) {
        add_object(map, text_after(text, "="));
        *tried = NULL;
    }
    struct loaded *newest = &map->objects[map->count - 1];
    if (text_ends(text, "generating link map"))
        text_replace(&newest->path, text_copy(*tried ? *tried : newest->name));
}

struct load_map load_map_parse(const char *text)
{
    struct load_map map = {0};
    struct list lines = {0};
    const char *tried = NULL;
    list_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *line = lines.items[i];
        if (load_map_debug_text(line)) {
            read_debug_line(&map, load_map_debug_text(line), &tried);
        } else if (text_ends(line, " => not found")) {
            line = text_trim(line);
            char *name = text_copy_part(line, strcspn(line, " "));
            loader_error_add(
                &map.loader_errors,
                (struct loader_error){.kind = LOADER_ERROR_MISSING, .object = name, .line = line});
            free(name);
        } else {
            loader_error_parse(&map.loader_errors, line);
        }
    }
    list_clear(&lines);
    return map;
}

/* Any other interpreter would ignore our variables and run the program. */
static bool is_glibc_loader(const char *path)
{
    struct elf elf = elf_open(path);
    struct list versions = {0};
    elf_versions(&elf, &versions);
    const bool result = text_starts(elf.soname, "ld") && list_contains(&versions, "GLIBC_PRIVATE");
    list_clear(&versions);
    elf_close(&elf);
    return result;
}

/* The loader does not notice a truncated file. It dies of SIGBUS, or the program does later. */
static void check_length(struct load_map *map, char *path)
{
    struct elf elf = elf_open(path);
    if (elf.is_truncated)
        loader_error_add(&map->loader_errors,
                         (struct loader_error){.kind = LOADER_ERROR_UNUSABLE, .object = path});
    elf_close(&elf);
}

/* Absolute, and without the ".." that $ORIGIN tends to leave. Allocated. */
static char *tidy_path(const struct diagnose_request *request, const char *path)
{
    char *directory = text_directory_name(path);
    char *real = strstr(path, "./") ? realpath(directory, NULL) : NULL;
    char *tidy = real ? text_join_path(real, text_base_name(path))
                      : text_join_path(request->directory, path);
    free(real);
    free(directory);
    return tidy;
}

/* Clears `environment`. */
static struct load_map ask_loader(const struct diagnose_request *request, const char *name,
                                  char *path, struct list *environment)
{
    /* Audit libraries would run, and the rest would change or divert the output. */
    environment_remove_matching(environment, "LD_AUDIT LD_DEBUG* LD_PROFILE* LD_VERBOSE "
                                             "LD_SHOW_AUXV LD_TRACE_*");
    environment_put(environment, "LD_TRACE_LOADED_OBJECTS=1");
    /* Binding every symbol takes the most time. */
    if (request->purpose != DIAGNOSE_LIBRARIES && request->purpose != DIAGNOSE_BUILDS) {
        environment_put(environment, "LD_WARN=1");
        environment_put(environment, "LD_BIND_NOW=1");
    }
    environment_put(environment, "LD_DEBUG=files,libs");
    struct elf program = elf_open(path);
    struct capture loader = {0};
    if (is_glibc_loader(program.interpreter))
        capture_run(&loader,
                    (struct spawn){.path = program.interpreter,
                                   .argv = (char *[]){(char *)program.interpreter, path, NULL},
                                   .environment = environment->items},
                    &(struct buffer){0});
    buffer_format(&loader.errors, "\n%s", buffer_text(&loader.output));
    struct load_map map = load_map_parse(buffer_text(&loader.errors));
    if (map.count)
        text_replace(&map.objects[0].name, text_copy(name));
    for (size_t i = 0; i < map.count; i++) {
        char **found = &map.objects[i].path;
        if (**found)
            text_replace(found, tidy_path(request, *found));
        check_length(&map, *found);
    }
    capture_clear(&loader);
    elf_close(&program);
    list_clear(environment);
    return map;
}

struct load_map load_map_of_program(const struct diagnose_request *request, const char *name,
                                    const char *path)
{
    struct list environment = {0};
    list_extend(&environment, request->environment.items);
    if (exec_privilege(path))
        environment_remove_matching(&environment, LOADER_VARIABLES);
    /* After an exec, $ORIGIN is the directory of the real file and not of a link to it. */
    char *real_path = realpath(path, NULL);
    struct load_map map = ask_loader(request, name, real_path ? real_path : "", &environment);
    free(real_path);
    return map;
}

/* LD_PRELOAD has no quoting, so a path with a separator in it must be found by a search. */
static void add_preload(struct list *environment, struct buffer *preload, const char *name)
{
    if (strpbrk(name, PRELOAD_SEPARATORS)) {
        char *directory = text_directory_name(name);
        environment_prepend(environment, "LD_LIBRARY_PATH", directory);
        name = text_base_name(name);
        free(directory);
    }
    buffer_format(preload, "%s ", name);
}

/* Preloading the program's libraries and then the plug-ins gives the state that dlopen would
 * see. */
struct load_map load_map_of_plugins(const struct diagnose_request *request,
                                    const struct load_map *program, const struct list *names)
{
    if (program->count == 0 || names->count == 0)
        return (struct load_map){0};
    struct list environment = {0};
    struct buffer preload = {0};
    list_extend(&environment, request->environment.items);
    for (size_t i = 1; i < program->count; i++)
        if (!strpbrk(program->objects[i].path, PRELOAD_SEPARATORS))
            add_preload(&environment, &preload, program->objects[i].path);
    for (size_t i = 0; i < names->count; i++)
        add_preload(&environment, &preload, names->items[i]);
    environment_set(&environment, "LD_PRELOAD", "%s", buffer_text(&preload));
    buffer_clear(&preload);

    struct load_map map =
        ask_loader(request, program->objects[0].name, program->objects[0].path, &environment);
    map.wrapper = program->wrapper;
    const char *last = names->items[names->count - 1];
    const struct loaded *plugin = load_map_find(&map, last);
    struct loader_error *all = map.loader_errors;
    map.loader_errors = NULL;
    for (const struct loader_error *one = all; one; one = one->next) {
        if (one->kind != LOADER_ERROR_PRELOAD && !loader_error_find(program->loader_errors, one))
            loader_error_add(&map.loader_errors, *one);
        else if (one->kind == LOADER_ERROR_PRELOAD && plugin &&
                 text_equal(one->object, plugin->name))
            plugin = NULL;
    }
    /* It has no path if it was already loaded under another name. */
    map.root = plugin ? (size_t)(plugin - map.objects) : 0;
    loader_error_destroy(all);
    return map;
}

void load_map_list(const struct load_map *map, struct diagnosis *diagnosis)
{
    /* Skip the program in a plug-in's map: it may be only the placeholder. */
    for (size_t i = map->root > 0 ? 1 : 0; i < map->count; i++) {
        const struct loaded *object = &map->objects[i];
        const bool has_soname = i > 0 && i != map->root && !strchr(object->name, '/');
        if (*object->path)
            load_map_list_file(diagnosis, has_soname ? object->name : object->path, object->path);
    }
}

void load_map_clear(struct load_map *map)
{
    for (size_t i = 0; i < map->count; i++) {
        free(map->objects[i].name);
        free(map->objects[i].path);
    }
    free(map->objects);
    loader_error_destroy(map->loader_errors);
    *map = (struct load_map){0};
}

void load_map_list_file(struct diagnosis *diagnosis, const char *name, const char *path)
{
    if (diagnosis_library(diagnosis, name) || diagnosis_library(diagnosis, path))
        return;
    struct elf elf = elf_open(path);
    char *build_id = elf_build_id(&elf);
    diagnosis_add_library(diagnosis, name, path, build_id);
    free(build_id);
    elf_close(&elf);
}
