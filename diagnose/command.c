/* Looking behind wrappers. No shell is imitated: every word that names a program is taken as one.
 */
#include "diagnose/command.h"

#include "common/file.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/exec.h"
#include "diagnose/verdict.h"

#include <stdlib.h>
#include <string.h>

#define SHELL_SEPARATORS WHITE_SPACE "\"';&|()<>=`"

enum { LONGEST_SCRIPT = 64 * 1024, MOST_WORDS = 200 };

static const struct trace *find_traced(const struct command *command, const char *path)
{
    char *real_path = realpath(path, NULL);
    const struct trace *found = NULL;
    for (size_t i = 0; i < command->count && !found; i++)
        if (command->programs[i].count &&
            text_equal(command->programs[i].objects[0].path, real_path))
            found = &command->programs[i];
    free(real_path);
    return found;
}

static const struct trace *add_program(struct command *command, const struct inquiry *inquiry,
                                       const char *name, const char *path)
{
    const struct trace *known = find_traced(command, path);
    if (known || command->count == COMMAND_MOST_PROGRAMS)
        return known;
    struct trace trace = trace_program(inquiry, name, path);
    if (trace.count == 0 && command->count > 0) {
        trace_clear(&trace);
        return NULL;
    }
    command->programs[command->count] = trace;
    if (trace.count)
        command->host = &command->programs[command->count];
    return &command->programs[command->count++];
}

/* Adds the words of a script that may be paths. "$(dirname $0)/app" becomes the file beside it. */
static void add_script_words(const char *path, struct list *words)
{
    struct buffer script = {0};
    struct list all = {0};
    char *home = text_directory_name(path);
    file_read(path, LONGEST_SCRIPT, &script);
    list_split(&all, text_after(buffer_text(&script), "\n"), SHELL_SEPARATORS);
    for (size_t i = 0; i < all.count; i++) {
        const char *word = all.items[i];
        if (strchr(word, '/') && file_exists(word))
            list_add_unique(words, word);
        else if (strchr(word, '/') && strchr("$/", *word))
            list_format(words, "%s%s", home,
                        strchr(word, '}') ? text_after(word, "}") : strchr(word, '/'));
    }
    free(home);
    list_clear(&all);
    buffer_clear(&script);
}

/* A script adds its interpreter and its own words to those that are still to be looked at. */
static void follow_word(struct command *command, const struct inquiry *inquiry, const char *word,
                        struct list *words)
{
    char *path = spawn_find_program(word, &inquiry->environment, inquiry->directory);
    if (!path)
        return;
    struct list interpreter = {0};
    exec_interpreter(path, &interpreter);
    struct elf elf = elf_open(path);
    if (interpreter.count) {
        add_program(command, inquiry, interpreter.items[0], interpreter.items[0]);
        if (interpreter.count > 1)
            list_add_unique(words, interpreter.items[interpreter.count - 1]);
        add_script_words(path, words);
    } else if (*elf.interpreter || command->count == 0) {
        add_program(command, inquiry, word, path);
    } else if (elf.is_elf && strstr(word, ".so")) {
        list_add_unique(&command->objects, path);
    } else if (text_ends(word, ".sh")) {
        add_script_words(path, words);
    }
    elf_close(&elf);
    list_clear(&interpreter);
    free(path);
}

void command_trace(struct command *command, const struct inquiry *inquiry, struct verdict *verdict)
{
    *command = (struct command){0};
    struct list words = {0};
    if (inquiry->argv.count) {
        const char *name = inquiry->argv.items[0];
        char *path = spawn_find_program(name, &inquiry->environment, inquiry->directory);
        if (path && file_exists(path)) {
            verdict_list(verdict, path, path);
            list_add(&words, name);
        }
        free(path);
    }
    for (size_t i = 1; i < inquiry->argv.count && words.count; i++)
        list_split(&words, inquiry->argv.items[i], SHELL_SEPARATORS);
    /* One place stays free for a program that only the loader's complaint reveals. */
    for (size_t i = 0;
         i < words.count && i < MOST_WORDS && command->count + 1 < COMMAND_MOST_PROGRAMS; i++)
        follow_word(command, inquiry, words.items[i], &words);
    list_clear(&words);
    for (size_t i = 0; i < command->count; i++)
        verdict_list_trace(verdict, &command->programs[i]);
    if (!command->host) {
        command->stand_in = trace_program(inquiry, "a program", "/bin/sh");
        command->host = &command->stand_in;
    }
}

const struct trace *command_program(struct command *command, const struct inquiry *inquiry,
                                    const char *name)
{
    char *path = spawn_find_program(name, &inquiry->environment, inquiry->directory);
    const struct trace *trace = path ? add_program(command, inquiry, name, path) : NULL;
    free(path);
    /* A wrapper may have changed its directory or PATH first. */
    for (size_t i = 0; i < command->count && !trace; i++)
        if (trace_find(&command->programs[i], name) == command->programs[i].objects)
            trace = &command->programs[i];
    return trace && trace->count ? trace : NULL;
}

void command_clear(struct command *command)
{
    for (size_t i = 0; i < command->count; i++)
        trace_clear(&command->programs[i]);
    trace_clear(&command->stand_in);
    list_clear(&command->objects);
}
