/* Finds names of shared objects in a process's stderr, arguments, environment and files. A name
 * counts only if a matching file exists. */
#include "diagnose/mention.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/plugins.h"
#include "diagnose/search.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS WHITE_SPACE LOADER_ERROR_QUOTES ":;,=()[]<>"

enum { MOST_HINTS = 64, MOST_BYTES_SCANNED = 32 * 1024 * 1024 };

struct scan {
    struct diagnose_request *request;
    const struct diagnosis *diagnosis;
    struct search search;
    struct list known_plugins;
    struct mentions mentions;
};

/* A file that is merely called *.so counts, so that a damaged one is examined too. */
static bool is_shared_object(const char *path)
{
    struct elf elf = elf_open(path);
    const bool result = elf.dynamic.left && !elf_is_program(&elf);
    elf_close(&elf);
    return result || (text_ends(path, ".so") && file_exists(path));
}

static void add_hint(struct diagnose_request *request, const char *path)
{
    if (request->objects.count < MOST_HINTS)
        list_add_unique(&request->objects, path);
}

static bool add_object(struct scan *scan, const char *directory, const char *name,
                       enum mention_kind kind)
{
    struct mentions *mentions = &scan->mentions;
    char *path = text_join_path(directory, name);
    const bool found = is_shared_object(path);
    if (found && mentions->paths.count < MOST_MENTIONS && !list_contains(&mentions->paths, path)) {
        mentions->kinds[mentions->paths.count] = kind;
        list_add(&mentions->paths, path);
        add_hint(scan->request, path);
    }
    free(path);
    return found;
}

/* libltdl and Open MPI name a plug-in without its directory or its suffix. */
static void add_word(struct scan *scan, const char *word, enum mention_kind kind)
{
    const char *here = scan->request->directory;
    if (diagnosis_library(scan->diagnosis, word))
        return; /* the program has it from the start */
    if (strchr(word, '/') && file_exists(word))
        add_hint(scan->request, word); /* a Python extension is near its module */
    if (add_object(scan, here, word, kind) || (kind != MENTION_IN_ERROR && !strstr(word, ".so")))
        return;
    const int stem = (int)strlen(word) - (text_ends(word, ".la") ? 3 : 0);
    char *name = text_format("%.*s%s", stem, word, strstr(word, ".so") ? "" : ".so");
    bool found = add_object(scan, here, name, kind) || strchr(name, '/');
    for (size_t i = 0; i < scan->known_plugins.count && !found; i++)
        if (text_equal(text_base_name(scan->known_plugins.items[i]), name))
            found = add_object(scan, here, scan->known_plugins.items[i], kind);
    /* Any word of a sentence may be a system library's name by chance. */
    for (size_t i = 0; i < scan->search.count && !found; i++)
        if (scan->search.places[i].source != PLACE_SYSTEM || strstr(word, ".so"))
            found = add_object(scan, scan->search.places[i].directory, name, kind);
    free(name);
}

static enum mention_kind classify_line(const char *line)
{
    static const char *const failures[] = {"not ",    "n't ",    "unable",     "fail",
                                           "no such", "missing", "error load", "error open"};
    if (strstr(line, "+0x") || strstr(line, "[0x"))
        return MENTION_IN_BACKTRACE;
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        if (strcasestr(line, failures[i]))
            return MENTION_IN_ERROR;
    return MENTION_IN_STDERR;
}

static void read_line(struct scan *scan, const char *line, enum mention_kind kind)
{
    struct list words = {0};
    const char *path = strchr(line, '/');
    if (path && (path == line || strchr(SEPARATORS, path[-1]))) /* it may have spaces in it */
        list_adopt(&words, text_copy_part(path, strcspn(path, ":'\"(")));
    list_split(&words, line, SEPARATORS);
    for (size_t i = 0; i < words.count; i++) {
        char *word = words.items[i];
        char *offset = strstr(word, "+0x");
        if (offset)
            *offset = '\0';
        if (text_ends(word, "."))
            word[strlen(word) - 1] = '\0';
        if (*word)
            add_word(scan, word, kind);
    }
    list_clear(&words);
}

static bool is_in_word(char letter)
{
    return isgraph((unsigned char)letter) && !strchr(SEPARATORS, letter);
}

/* A script or a program that opens an object holds its name somewhere. */
static void read_file(struct scan *scan, const char *path)
{
    struct elf file = elf_open(path);
    const char *const first = file.bytes.at;
    const char *const last = first + (file.bytes.left < MOST_BYTES_SCANNED ? file.bytes.left : 0);
    for (const char *end = first; (end = memmem(end, (size_t)(last - end), ".so", 3));) {
        const char *start = end;
        while (start > first && is_in_word(start[-1]))
            start--;
        while (end < last && is_in_word(*end))
            end++;
        char *word = text_copy_part(start, (size_t)(end - start));
        if (!text_starts(text_base_name(word), "ld-"))
            add_word(scan, word, MENTION_IN_COMMAND);
        free(word);
    }
    elf_close(&file);
}

struct mentions mention_gather(struct diagnose_request *request, const struct command *command,
                               const struct diagnosis *diagnosis)
{
    struct scan scan = {request, diagnosis,
                        .search = search_create(request, command->main_program, NULL)};
    for (size_t i = 0; i < diagnosis->library_count; i++)
        plugins_of_library(request, diagnosis->libraries[i].path, &scan.known_plugins);
    struct list lines = {0};
    list_split(&lines, request->stderr_tail, "\n");
    /* Read the last lines first: they matter most, and the list has a limit. */
    for (enum mention_kind kind = MENTION_IN_BACKTRACE; kind < MENTION_IN_COMMAND; kind++)
        for (size_t i = lines.count; i-- > 0;)
            if (classify_line(lines.items[i]) == kind)
                read_line(&scan, lines.items[i], kind);
    for (size_t i = 0; i < command->files.count; i++)
        if (!add_object(&scan, "", command->files.items[i], MENTION_IN_COMMAND))
            read_file(&scan, command->files.items[i]);
    for (size_t i = 0; i < request->argv.count; i++)
        if (strstr(request->argv.items[i], ".so"))
            read_line(&scan, request->argv.items[i], MENTION_IN_COMMAND);
    for (size_t i = 0; i < request->environment.count; i++)
        if (text_ends(request->environment.items[i], ".so"))
            read_line(&scan, request->environment.items[i], MENTION_IN_COMMAND);
    list_clear(&lines);
    list_clear(&scan.known_plugins);
    search_clear(&scan.search);
    return scan.mentions;
}
