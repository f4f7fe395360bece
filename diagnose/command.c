/* Finding the programs behind a wrapper. Arguments and shell scripts are split into words, and each
 * word that names a program is followed. Shell syntax is not interpreted, so the result is a
 * guess. */
#include "diagnose/command.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/exec.h"
#include "diagnose/mpi_library.h"

#include <stdlib.h>
#include <string.h>

#define SHELL_SEPARATORS WHITE_SPACE "\"';&|()<>=`"

enum { LONGEST_SCRIPT = 64 * 1024, MOST_WORDS = 200 };

static size_t main_program_score(const struct load_map *program)
{
    return exec_is_wrapper(program->objects[0].name) ? 0 : program->count;
}

static const struct load_map *find_program(const struct command *command, const char *path)
{
    char *real_path = realpath(path, NULL);
    const struct load_map *found = NULL;
    for (size_t i = 0; i < command->count && !found; i++)
        if (command->programs[i].count &&
            text_equal(command->programs[i].objects[0].path, real_path))
            found = &command->programs[i];
    free(real_path);
    return found;
}

/* Adds a program unless it is listed already. Returns NULL if there are too many. */
static const struct load_map *add_program(struct command *command,
                                          const struct diagnose_request *request, const char *name,
                                          const char *path)
{
    const struct load_map *known = find_program(command, path);
    if (known || command->count == COMMAND_MOST_PROGRAMS)
        return known;
    struct load_map *program = &command->programs[command->count++];
    *program = load_map_of_program(request, name, path);
    program->wrapper = program == command->programs ? NULL : request->argv.items[0];
    if (program->count && (!command->main_program || main_program_score(program) >=
                                                         main_program_score(command->main_program)))
        command->main_program = program;
    return program;
}

/* Assumes that a path such as "$HERE/app" is beside the script, as it usually is. Allocated. */
static char *guess_path(const char *word, const char *script_directory)
{
    const char *rest = strchr(word, '}') ? text_after(word, "}") : strchr(word, '/');
    if (!rest || !strchr("$/", *word) || file_exists(word))
        return text_copy(word);
    char *beside = text_format("%s%s", script_directory, rest);
    if (!file_exists(beside))
        text_replace(&beside, text_copy(word));
    return beside;
}

static void follow_assignments(struct diagnose_request *request, const char *text,
                               const char *script_directory)
{
    while ((text = text_after(text, "LD_LIBRARY_PATH="))) {
        char *value = text_copy_part(text, strcspn(text, WHITE_SPACE ";"));
        struct list elements = {0};
        list_split(&elements, value, ":\"'");
        for (size_t i = elements.count; i-- > 0;) {
            char *directory = guess_path(elements.items[i], script_directory);
            if (!strpbrk(directory, "$`(){}"))
                environment_prepend(&request->environment, "LD_LIBRARY_PATH", directory);
            free(directory);
        }
        list_clear(&elements);
        free(value);
    }
}

/* Adds the words of shell text that may name the program: paths, and what it execs. */
static void read_shell_text(struct command *command, struct diagnose_request *request,
                            const char *text, const char *script_directory, struct list *words)
{
    struct list all = {0};
    list_split(&all, text, SHELL_SEPARATORS);
    for (size_t i = 0; i < all.count; i++) {
        const char *word = all.items[i];
        if (strchr(word, '/') || (i > 0 && text_equal(all.items[i - 1], "exec")))
            list_adopt(words, guess_path(word, script_directory));
        command->may_change_path |= environment_matches(word, LOADER_VARIABLES " . source module");
    }
    command->may_divert_errors |= strstr(text, "2>") || strstr(text, "&>") || strstr(text, ">&");
    follow_assignments(request, text, script_directory);
    list_clear(&all);
}

static void read_script(struct command *command, struct diagnose_request *request, const char *path,
                        struct list *words)
{
    struct buffer script = {0};
    char *script_directory = text_directory_name(path);
    file_read(path, LONGEST_SCRIPT, &script);
    read_shell_text(command, request, buffer_text(&script), script_directory, words);
    buffer_clear(&script);
    free(script_directory);
}

/* A script adds its interpreter and its own words to those that are still to be looked at. */
static void follow_file(struct command *command, struct diagnose_request *request, const char *name,
                        const char *path, struct list *words)
{
    struct list interpreter = {0};
    exec_interpreter(path, &interpreter);
    struct elf elf = elf_open(path);
    bool is_shell_text = !elf.is_elf && elf.bytes.left && text_ends(path, ".sh");
    if (interpreter.count) {
        const char *first = interpreter.items[0];
        const char *last = interpreter.items[interpreter.count - 1];
        const bool through_env = text_equal(text_base_name(first), "env");
        add_program(command, request, first, first);
        if (through_env)
            list_add(words, last);
        is_shell_text = exec_is_wrapper(through_env ? last : first);
    } else if (elf_is_program(&elf) || command->count == 0) {
        add_program(command, request, name, path);
    }
    if (is_shell_text)
        read_script(command, request, path, words);
    elf_close(&elf);
    list_clear(&interpreter);
}

/* Unless the program is a wrapper, only the arguments that contain a slash are followed. */
static void read_arguments(struct command *command, struct diagnose_request *request,
                           struct list *words)
{
    const bool is_wrapper = exec_is_wrapper(request->argv.items[0]);
    for (size_t i = 1; i < request->argv.count; i++) {
        const char *argument = request->argv.items[i];
        if (is_wrapper || strchr(argument, '/'))
            list_add(words, argument);
        else if (file_exists(argument))
            list_adopt(&command->files, text_join_path(request->directory, argument));
        if (is_wrapper)
            read_shell_text(command, request, argument, request->directory, words);
    }
}

void command_follow(struct command *command, struct diagnose_request *request,
                    struct diagnosis *diagnosis)
{
    *command = (struct command){0};
    struct list words = {0};
    if (request->argv.count)
        list_add(&words, request->argv.items[0]);
    /* Keep one entry free for a program that is named only in a loader error. */
    for (size_t i = 0;
         i < words.count && i < MOST_WORDS && command->count + 1 < COMMAND_MOST_PROGRAMS; i++) {
        char *path = spawn_find_program(words.items[i], &request->environment, request->directory);
        if (path && file_exists(path) && !list_contains(&command->files, path)) {
            list_add(&command->files, path);
            follow_file(command, request, words.items[i], path, &words);
            if (i == 0) {
                load_map_list_file(diagnosis, path, path);
                read_arguments(command, request, &words);
            }
        }
        free(path);
    }
    list_clear(&words);
    for (size_t i = 0; i < command->count; i++) {
        load_map_list(&command->programs[i], diagnosis);
        diagnosis_add(diagnosis, mpi_library_examine(&command->programs[i]));
    }
    if (!command->main_program) {
        command->placeholder = load_map_of_program(request, "the program", "/bin/sh");
        command->main_program = &command->placeholder;
    }
}

const struct load_map *command_program(struct command *command,
                                       const struct diagnose_request *request, const char *name)
{
    char *path = spawn_find_program(name, &request->environment, request->directory);
    const struct load_map *map =
        path && file_exists(path) ? add_program(command, request, name, path) : NULL;
    free(path);
    /* A wrapper may have changed its directory or PATH first. */
    for (size_t i = 0; i < command->count && !map; i++)
        if (load_map_find(&command->programs[i], name) == command->programs[i].objects)
            map = &command->programs[i];
    return map && map->count ? map : NULL;
}

void command_clear(struct command *command)
{
    for (size_t i = 0; i < command->count; i++)
        load_map_clear(&command->programs[i]);
    load_map_clear(&command->placeholder);
    list_clear(&command->files);
}
