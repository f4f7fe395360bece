/* Looking behind wrappers. No shell is imitated: a word that names a program is taken as one. */
#include "diagnose/command.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/exec.h"

#include <stdlib.h>
#include <string.h>

#define SHELL_SEPARATORS WHITE_SPACE "\"';&|()<>=`"

enum { LONGEST_SCRIPT = 64 * 1024, MOST_WORDS = 200 };

static size_t weight_as_host(const struct load_map *program)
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

/* Each program once. NULL if there are too many. */
static const struct load_map *add_program(struct command *command, const struct inquiry *inquiry,
                                          const char *name, const char *path)
{
    const struct load_map *known = find_program(command, path);
    if (known || command->count == COMMAND_MOST_PROGRAMS)
        return known;
    struct load_map *program = &command->programs[command->count++];
    *program = load_map_of_program(inquiry, name, path);
    program->wrapper = program == command->programs ? NULL : inquiry->argv.items[0];
    if (program->count &&
        (!command->host || weight_as_host(program) >= weight_as_host(command->host)))
        command->host = program;
    return program;
}

/* Takes "$HERE/app" to lie beside the script, as it mostly does. Allocated. */
static char *guess_path(const char *word, const char *home)
{
    const char *rest = strchr(word, '}') ? text_after(word, "}") : strchr(word, '/');
    if (!rest || !strchr("$/", *word) || file_exists(word))
        return text_copy(word);
    char *beside = text_format("%s%s", home, rest);
    if (!file_exists(beside))
        text_replace(&beside, text_copy(word));
    return beside;
}

static void follow_assignments(struct inquiry *inquiry, const char *text, const char *home)
{
    while ((text = text_after(text, "LD_LIBRARY_PATH="))) {
        char *value = text_copy_part(text, strcspn(text, WHITE_SPACE ";"));
        struct list elements = {0};
        list_split(&elements, value, ":\"'");
        for (size_t i = elements.count; i-- > 0;) {
            char *directory = guess_path(elements.items[i], home);
            if (!strpbrk(directory, "$`(){}"))
                environment_prepend(&inquiry->environment, "LD_LIBRARY_PATH", directory);
            free(directory);
        }
        list_clear(&elements);
        free(value);
    }
}

/* Adds the words of shell text that may name the program: paths, and what it execs. */
static void read_shell_text(struct command *command, struct inquiry *inquiry, const char *text,
                            const char *home, struct list *words)
{
    struct list all = {0};
    list_split(&all, text, SHELL_SEPARATORS);
    for (size_t i = 0; i < all.count; i++) {
        const char *word = all.items[i];
        if (strchr(word, '/') || (i > 0 && text_equal(all.items[i - 1], "exec")))
            list_adopt(words, guess_path(word, home));
        command->may_change_path |= environment_matches(word, LOADER_VARIABLES " . source module");
    }
    command->may_divert_errors |= strstr(text, "2>") || strstr(text, "&>") || strstr(text, ">&");
    follow_assignments(inquiry, text, home);
    list_clear(&all);
}

static void read_script(struct command *command, struct inquiry *inquiry, const char *path,
                        struct list *words)
{
    struct buffer script = {0};
    char *home = text_directory_name(path);
    file_read(path, LONGEST_SCRIPT, &script);
    read_shell_text(command, inquiry, buffer_text(&script), home, words);
    buffer_clear(&script);
    free(home);
}

/* A script adds its interpreter and its own words to those that are still to be looked at. */
static void follow_file(struct command *command, struct inquiry *inquiry, const char *name,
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
        add_program(command, inquiry, first, first);
        if (through_env)
            list_add(words, last);
        is_shell_text = exec_is_wrapper(through_env ? last : first);
    } else if (elf_is_program(&elf) || command->count == 0) {
        add_program(command, inquiry, name, path);
    }
    if (is_shell_text)
        read_script(command, inquiry, path, words);
    elf_close(&elf);
    list_clear(&interpreter);
}

/* Another program's arguments are mere files, unless they are written as paths. */
static void read_arguments(struct command *command, struct inquiry *inquiry, struct list *words)
{
    const bool is_wrapper = exec_is_wrapper(inquiry->argv.items[0]);
    for (size_t i = 1; i < inquiry->argv.count; i++) {
        const char *argument = inquiry->argv.items[i];
        if (is_wrapper || strchr(argument, '/'))
            list_add(words, argument);
        else if (file_exists(argument))
            list_adopt(&command->files, text_join_path(inquiry->directory, argument));
        if (is_wrapper)
            read_shell_text(command, inquiry, argument, inquiry->directory, words);
    }
}

void command_follow(struct command *command, struct inquiry *inquiry, struct verdict *verdict)
{
    *command = (struct command){0};
    struct list words = {0};
    if (inquiry->argv.count)
        list_add(&words, inquiry->argv.items[0]);
    /* One place stays free for a program that only the loader's complaint reveals. */
    for (size_t i = 0;
         i < words.count && i < MOST_WORDS && command->count + 1 < COMMAND_MOST_PROGRAMS; i++) {
        char *path = spawn_find_program(words.items[i], &inquiry->environment, inquiry->directory);
        if (path && file_exists(path) && !list_contains(&command->files, path)) {
            list_add(&command->files, path);
            follow_file(command, inquiry, words.items[i], path, &words);
            if (i == 0) {
                verdict_list(verdict, path, path);
                read_arguments(command, inquiry, &words);
            }
        }
        free(path);
    }
    list_clear(&words);
    for (size_t i = 0; i < command->count; i++)
        load_map_list(&command->programs[i], verdict);
    if (!command->host) {
        command->stand_in = load_map_of_program(inquiry, "the program", "/bin/sh");
        command->host = &command->stand_in;
    }
}

const struct load_map *command_program(struct command *command, const struct inquiry *inquiry,
                                       const char *name)
{
    char *path = spawn_find_program(name, &inquiry->environment, inquiry->directory);
    const struct load_map *map =
        path && file_exists(path) ? add_program(command, inquiry, name, path) : NULL;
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
    load_map_clear(&command->stand_in);
    list_clear(&command->files);
}
