/* Shell syntax is not interpreted. It takes words that are known to drop variables, and after them
 * the name of a program that is linked to MPI, or of a script that imports mpi4py. */
#include "diagnose/wrapper.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/exec.h"
#include "diagnose/mpi_library.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_SCRIPT = 64 * 1024,
    MOST_WORDS = 4096,
    MOST_SCRIPTS = 4,
    MOST_DROPPERS = 4,
    MOST_CANDIDATES = 64
};

/* Beside the wrappers of exec.h and the droppers, these run a program that they are given. */
#define RUNNERS "chrt ionice prlimit setarch ltrace"

static const struct dropper {
    const char *commands;
    const char *options; /* NULL if it needs none */
    const char *cure;
} droppers[] = {
    {"env", "-i - --ignore-environment PMI* -uPMI* --unset=PMI*", "leave that out"},
    {"unset", "PMI* ${!PMI*", "leave that out"},
    {"exec", "-c", "leave that out"},
    {"setpriv", "--reset-env", "leave that option out"},
    {"sudo doas runuser su", NULL, "run minirun itself as that user"},
    {"apptainer singularity", "-e --cleanenv -C --containall --compat", "leave that option out"},
    {"bwrap", "--clearenv", "leave that option out"},
    {"docker podman", "run exec",
     "a runtime that passes variables and descriptors on, as Apptainer does"},
};

struct search {
    const struct list *environment;
    const char *directory;
    struct list words; /* a newline stands for the end of a command, and "&" for && or | */
    struct list scripts;
};

static bool may_drop(const char *command)
{
    for (size_t i = 0; i < COUNT_OF(droppers); i++)
        if (text_matches(text_base_name(command), droppers[i].commands))
            return true;
    return false;
}

static void add_shell_text(struct search *search, const char *text)
{
    struct list lines = {0};
    list_split(&lines, text, "\n;");
    for (size_t i = 0; i < lines.count && search->words.count < MOST_WORDS; i++) {
        const char *line = text_trim(lines.items[i]);
        for (const char *at = line; *line != '#' && *at; at += strspn(at, "&|")) {
            char *command = text_copy_part(at, strcspn(at, "&|"));
            list_split(&search->words, command, WHITE_SPACE "\"'()<>`");
            at += strlen(command);
            if (*at && !text_ends(command, ">"))
                list_add(&search->words, "&");
            free(command);
        }
        if (!text_ends(line, "\\"))
            list_add(&search->words, "\n");
    }
    list_clear(&lines);
}

/* The file that a word may stand for: the value of an assignment, with a leading variable of the
 * environment put in. After any other variable, the rest is sought in the directory. Allocated. */
static char *find_file(const struct search *search, const char *word)
{
    word = strchr(word, '=') ? text_after(word, "=") : word;
    if (!*word || strchr("\n&-", *word) || (*word == '$' && !strchr(word, '/')))
        return NULL;
    const char *rest = *word == '$' ? strchr(word, '/') : word;
    char *variable =
        text_copy_part(word + strspn(word, "${"), strcspn(word + strspn(word, "${"), "}/"));
    const char *value = *word == '$' ? environment_get(search->environment, variable) : NULL;
    char *name = text_format("%s%s", value ? value : "", rest);
    char *path = spawn_find_program(name, search->environment, search->directory);
    if (*rest == '/' && !file_exists(path))
        text_replace(&path, text_format("%s%s", search->directory, rest));
    free(name);
    free(variable);
    return path;
}

static bool is_shell_script(const char *path)
{
    struct list interpreter = {0};
    exec_interpreter(path, &interpreter);
    const bool is_script =
        interpreter.count ? exec_is_wrapper(interpreter.items[0]) : text_ends(path, ".sh");
    list_clear(&interpreter);
    return is_script;
}

static void add_if_shell_script(struct search *search, const char *path)
{
    if (search->scripts.count == MOST_SCRIPTS || list_contains(&search->scripts, path) ||
        !is_shell_script(path))
        return;
    struct buffer script = {0};
    list_add(&search->scripts, path);
    file_read(path, LONGEST_SCRIPT, &script);
    list_add(&search->words, "\n");
    add_shell_text(search, buffer_text(&script));
    buffer_clear(&script);
}

static void gather_words(struct search *search, const struct list *argv, const char *path)
{
    const bool is_wrapper = exec_is_wrapper(path) || may_drop(path) || is_shell_script(path);
    for (size_t i = 0; i < argv->count && search->words.count < MOST_WORDS; i++) {
        if (is_wrapper && strpbrk(argv->items[i], WHITE_SPACE))
            add_shell_text(search, argv->items[i]);
        else
            list_add(&search->words, argv->items[i]);
    }
    add_if_shell_script(search, path);
    size_t tried = 0;
    for (size_t i = 1; is_wrapper && i < search->words.count && tried < MOST_CANDIDATES; i++) {
        const char *word = search->words.items[i];
        char *file =
            text_starts(word, "./") || text_ends(word, ".sh") ? find_file(search, word) : NULL;
        tried += file != NULL;
        if (file)
            add_if_shell_script(search, file);
        free(file);
    }
}

static void clear_search(struct search *search)
{
    list_clear(&search->words);
    list_clear(&search->scripts);
}

/* "env -i", if the command at `at` drops variables. Allocated, or NULL. */
static char *name_if_dropping(const struct list *words, size_t at, const struct dropper *dropper)
{
    const char *command = text_base_name(words->items[at]);
    if (!text_matches(command, dropper->commands))
        return NULL;
    if (!dropper->options)
        return text_copy(command);
    for (size_t i = at + 1; i < words->count && *words->items[i] != '\n'; i++) {
        const char *word = words->items[i];
        if (text_matches(word, dropper->options) && (*word == '-' || !strchr(word, '=')))
            return text_format("%s %s%s", command,
                               text_equal(words->items[i - 1], "-u") ? "-u " : "", word);
        /* What follows is the command that it runs, with options of its own. */
        if (text_matches(command, "env exec") && *word != '-' &&
            !text_matches(words->items[i - 1], "-u -C"))
            break;
    }
    return NULL;
}

static bool imports_mpi4py(const char *path)
{
    struct buffer script = {0};
    buffer_format(&script, "\n");
    if (text_ends(path, ".py"))
        file_read(path, LONGEST_SCRIPT, &script);
    const bool imports = strstr(buffer_text(&script), "\nfrom mpi4py") ||
                         strstr(buffer_text(&script), "\nimport mpi4py");
    buffer_clear(&script);
    return imports;
}

/* Is the word only an argument for an installed tool, as in "ldd ./app"? */
static bool is_operand(const struct search *search, size_t at)
{
    char *const *words = search->words.items;
    const bool may_be_python = text_ends(words[at], ".py") || *words[at] == '$';
    bool is_for_tool = false;
    while (!is_for_tool && at-- > 0 && !strpbrk(words[at], "\n&$") && !may_drop(words[at])) {
        const char *name = text_base_name(words[at]);
        if (strchr(words[at], '=') || exec_is_wrapper(name) || text_matches(name, RUNNERS) ||
            (may_be_python && text_starts(name, "python") &&
             (!text_equal(words[at + 1], "-m") || text_equal(words[at + 2], "mpi4py"))))
            continue;
        char *path = find_file(search, words[at]);
        char *directory = text_directory_name(path ? path : "");
        is_for_tool = path && text_ends(directory, "bin") && file_exists(path) &&
                      !list_contains(&search->scripts, path);
        free(directory);
        free(path);
    }
    return is_for_tool;
}

enum wanted { WANTED_LINKED, WANTED_RUN };

/* The first of these words that names an MPI program, or NULL. A Python script can be one that is
 * run, but not one that is linked. */
static const char *find_mpi_program(const struct search *search, size_t first, size_t end,
                                    enum wanted wanted)
{
    size_t tried = 0;
    for (size_t i = first; i < end && tried < MOST_CANDIDATES; i++) {
        const char *word = search->words.items[i];
        char *path = find_file(search, word);
        if (!path && wanted == WANTED_RUN && text_ends(word, ".py"))
            path = text_join_path(search->directory, word);
        const bool is_mpi = path && (mpi_library_is_needed_by(path) ||
                                     (wanted == WANTED_RUN && imports_mpi4py(path)));
        tried += path != NULL;
        free(path);
        if (is_mpi && (wanted == WANTED_LINKED || !is_operand(search, i)))
            return word;
    }
    return NULL;
}

/* The program that the command at `at` runs. With a variable or a script, it may be any. */
static const char *find_affected_program(const struct search *search, size_t at)
{
    const struct list *words = &search->words;
    bool is_indirect = text_equal(words->items[at], "unset");
    size_t end = at + 1;
    for (; end < words->count && *words->items[end] != '\n'; end++) {
        char *file = find_file(search, words->items[end]);
        if (*words->items[end] == '$' || (file && list_contains(&search->scripts, file)))
            is_indirect = is_indirect || !is_operand(search, end);
        free(file);
    }
    const char *program = find_mpi_program(search, at + 1, end, WANTED_RUN);
    return program || !is_indirect ? program
                                   : find_mpi_program(search, 0, words->count, WANTED_RUN);
}

static struct finding *warn(const char *program, const char *command, const char *cure)
{
    struct finding *warning = finding_create(
        STAGE_RUN, FINDING_SINGLETONS, program, "%s %s, but its ranks never contacted minirun",
        program, text_ends(program, ".py") ? "imports mpi4py" : "is linked to MPI");
    finding_detail(warning, DETAIL_BECAUSE, "%s drops the variables that lead them to it", command);
    finding_detail(warning, DETAIL_SO,
                   "if they called MPI_Init, each ran alone, as a singleton: rank 0 of 1");
    finding_detail(warning, DETAIL_TRY, "%s", cure);
    return finding_as_warning(warning);
}

struct finding *wrapper_warn_if_dropping(const struct list *argv, const char *path,
                                         const struct list *environment, const char *directory)
{
    struct search search = {environment, .directory = directory};
    gather_words(&search, argv, path);
    struct finding *warning = NULL;
    size_t tried = 0;
    for (size_t at = 0; at < search.words.count && !warning && tried < MOST_DROPPERS; at++) {
        for (size_t i = 0; i < COUNT_OF(droppers) && !warning; i++) {
            char *command = name_if_dropping(&search.words, at, &droppers[i]);
            const char *program = command ? find_affected_program(&search, at) : NULL;
            tried += command != NULL;
            if (program)
                warning = warn(strchr(program, '=') ? text_after(program, "=") : program, command,
                               droppers[i].cure);
            free(command);
        }
    }
    clear_search(&search);
    return warning;
}

char *wrapper_find_mpi_program(const struct list *argv, const char *path,
                               const struct list *environment, const char *directory)
{
    struct search search = {environment, .directory = directory};
    gather_words(&search, argv, path);
    const char *name = find_mpi_program(&search, 0, search.words.count, WANTED_LINKED);
    char *found = name ? find_file(&search, name) : NULL;
    clear_search(&search);
    return found;
}

struct list wrapper_list_directories(const struct list *argv, const char *path,
                                     const struct list *environment, const char *directory)
{
    struct search search = {environment, .directory = directory};
    struct list directories = {0};
    gather_words(&search, argv, path);
    for (size_t i = search.words.count; i-- > 1;)
        if (text_matches(search.words.items[i - 1], "cd pushd -C"))
            list_adopt(&directories, text_join_path(directory, search.words.items[i]));
    clear_search(&search);
    return directories;
}
