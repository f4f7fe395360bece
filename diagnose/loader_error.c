/* Parsing the error messages of the loader and of shells. Both write fields separated by ": ", so
 * each line is split there, and the fields are compared with known phrases. */
#include "diagnose/loader_error.h"

#include "common/memory.h"
#include "common/text.h"
#include "diagnose/exec.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FIELDS = 16 };

/* A line cut at each ": ". Of a longer one, the last fields are kept. */
struct fields {
    char *items[MOST_FIELDS];
    int count;
};

static struct fields split_fields(char *line)
{
    struct fields fields = {0};
    while (line) {
        if (fields.count == MOST_FIELDS) {
            fields.count--;
            memmove(fields.items, fields.items + 1, fields.count * sizeof(char *));
        }
        fields.items[fields.count++] = line;
        if ((line = strstr(line, ": "))) {
            *line = '\0';
            line += 2;
        }
    }
    return fields;
}

static char *field(const struct fields *fields, int index)
{
    static char absent[1];
    return index >= 0 && index < fields->count ? fields->items[index] : absent;
}

/* Ends `text` at the first of the `stops`, in place. */
static char *cut(char *text, const char *stops)
{
    text[strcspn(text, stops)] = '\0';
    return text;
}

/* What follows `marker`, or the empty end of `text`. */
static char *past(char *text, const char *marker)
{
    char *found = strstr(text, marker);
    return found ? found + strlen(marker) : text + strlen(text);
}

/* The file name with which a field ends. Programs put their own words before dlerror()'s. */
static char *file_name(char *text)
{
    text = text_trim(text);
    if (*text != '/' && !text_starts(text, "./") && strchr(text, ' '))
        text = strrchr(text, ' ') + 1;
    return cut(text + strspn(text, LOADER_ERROR_QUOTES "(["), "'\"\xe2");
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts(text, *prefixes))
        prefixes++;
    return *prefixes;
}

/* "[PROGRAM: symbol lookup error: ]USER: undefined symbol: NAME[, version V]", and from a listing
 * "undefined symbol: NAME\t(USER)". Older loaders say "symbol NAME, version V not defined". */
static void read_symbol(const struct fields *fields, int at, char *name, struct loader_error *out)
{
    const char *before = field(fields, at - 2);
    if (text_equal(before, "symbol lookup error") || text_equal(before, "relocation error"))
        out->program = file_name(field(fields, at - 3));
    out->kind = LOADER_ERROR_SYMBOL;
    out->user = at > 0 ? file_name(field(fields, at - 1)) : past(name, "\t(");
    if (at == 0 && text_ends(out->user, ")"))
        out->user[strlen(out->user) - 1] = '\0';
    out->detail = cut(name, ", \t)'\"");
}

/* "[PROGRAM: ]OBJECT: version `V' not found (required by USER)" */
static void read_version(const struct fields *fields, int at, struct loader_error *out)
{
    out->kind = LOADER_ERROR_VERSION;
    out->program = file_name(field(fields, at - 2));
    out->object = file_name(field(fields, at - 1));
    out->user = cut(past(field(fields, at), "(required by "), ")");
    out->detail = cut(past(field(fields, at), "`"), "'");
}

/* "[PROGRAM: error while loading shared libraries: ]OBJECT: REASON" */
static bool read_load_error(const struct fields *fields, int at, struct loader_error *out)
{
    static const char *const absent[] = {"cannot open shared object file", "wrong ELF class", NULL};
    static const char *const unusable[] = {"file too short",
                                           "invalid ELF header",
                                           "ELF file ",
                                           "ELF load command",
                                           "failed to map segment",
                                           "cannot read file data",
                                           "cannot enable executable stack",
                                           "cannot allocate memory in static TLS",
                                           NULL};
    char *reason = field(fields, at);
    if (text_equal(field(fields, at - 2), "error while loading shared libraries"))
        out->program = file_name(field(fields, at - 3));
    if (starts_with_any(reason, absent))
        out->kind = LOADER_ERROR_MISSING;
    else if (text_starts(reason, "CPU ISA level is lower"))
        out->kind = LOADER_ERROR_CPU;
    else if (out->program || starts_with_any(reason, unusable))
        out->kind = LOADER_ERROR_UNUSABLE;
    else
        return false;
    out->object = file_name(field(fields, at - 1));
    out->detail = out->kind == LOADER_ERROR_UNUSABLE ? reason : NULL;
    return *out->object;
}

/* Is field `at` the key phrase of a loader error? If so, `out` points into the fields. */
static bool read_loader_error(const struct fields *fields, int at, struct loader_error *out)
{
    char *text = field(fields, at);
    if (text_equal(text, "undefined symbol")) {
        read_symbol(fields, at, field(fields, at + 1), out);
    } else if (text_starts(text, "symbol ") && strstr(text, " not defined in file ")) {
        read_symbol(fields, at, past(text, "symbol "), out);
    } else if (text_starts(text, "version `") && strstr(text, "' not found")) {
        read_version(fields, at, out);
    } else if (text_starts(text, "object '") && strstr(text, " cannot be preloaded")) {
        out->kind = LOADER_ERROR_PRELOAD;
        out->detail = cut(past(text, "preloaded ("), ")");
        out->object = cut(past(text, "'"), "'");
    } else {
        return read_load_error(fields, at, out);
    }
    return true;
}

/* A program may well say "file too short" or "undefined symbol" of its own input. */
static bool is_about_code(const struct loader_error *error)
{
    if (error->program && *error->program)
        return true;
    if (error->kind == LOADER_ERROR_SYMBOL)
        return *error->detail && (strstr(error->user, ".so") || strstr(error->line, "\t("));
    return error->kind != LOADER_ERROR_UNUSABLE || strstr(error->object, ".so");
}

void loader_error_parse(struct loader_error **chain, const char *text)
{
    struct list lines = {0};
    list_split(&lines, text, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *scratch = text_copy(lines.items[i]);
        const struct fields fields = split_fields(scratch);
        for (int at = 0; at < fields.count; at++) {
            struct loader_error error = {.line = lines.items[i]};
            if (read_loader_error(&fields, at, &error)) {
                if (is_about_code(&error))
                    loader_error_add(chain, error);
                break;
            }
        }
        free(scratch);
    }
    list_clear(&lines);
}

const struct loader_error *loader_error_find(const struct loader_error *chain,
                                             const struct loader_error *like)
{
    for (; chain; chain = chain->next)
        if (chain->kind == like->kind && text_equal(chain->detail, like->detail) &&
            text_equal(text_base_name(chain->object), text_base_name(like->object)))
            return chain;
    return NULL;
}

bool loader_error_is_of_library(const struct loader_error *error)
{
    return error->kind == LOADER_ERROR_MISSING || error->kind == LOADER_ERROR_UNUSABLE ||
           error->kind == LOADER_ERROR_VERSION;
}

void loader_error_add(struct loader_error **chain, struct loader_error error)
{
    struct loader_error *copy = memory_new(1, sizeof *copy);
    *copy = error;
    copy->next = NULL;
    char **texts[] = {&copy->program, &copy->object, &copy->user, &copy->detail, &copy->line};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = text_copy(*texts[i] ? *texts[i] : "");
    if (loader_error_find(*chain, copy)) {
        loader_error_destroy(copy);
        return;
    }
    while (*chain)
        chain = &(*chain)->next;
    *chain = copy;
}

void loader_error_destroy(struct loader_error *chain)
{
    while (chain) {
        struct loader_error *next = chain->next;
        free(chain->program);
        free(chain->object);
        free(chain->user);
        free(chain->detail);
        free(chain->line);
        free(chain);
        chain = next;
    }
}

/* Any program may print "x: No such file or directory". It means a failed exec only if it comes
 * from a shell or a wrapper. */
static bool is_from_wrapper(const struct fields *fields)
{
    const char *second = field(fields, 1);
    return exec_is_wrapper(field(fields, 0)) || text_starts(second, "line ") ||
           text_to_number(second, UINT32_MAX, &(uint32_t){0});
}

static char *read_failed_command(char *line)
{
    static const char *const reasons[] = {"not found",
                                          "command not found",
                                          "No such file or directory",
                                          "Permission denied",
                                          "cannot execute",
                                          "Exec format error",
                                          "Text file busy",
                                          "Is a directory",
                                          "bad interpreter",
                                          NULL};
    const struct fields fields = split_fields(line);
    for (int at = 2; at < fields.count && is_from_wrapper(&fields); at++) {
        /* "SCRIPT: INTERPRETER: bad interpreter" */
        const int distance = text_starts(fields.items[at], "bad interpreter") ? 2 : 1;
        if (starts_with_any(fields.items[at], reasons))
            return text_copy(file_name(field(&fields, at - distance)));
    }
    return NULL;
}

char *loader_error_failed_command(const char *text)
{
    struct list lines = {0};
    list_split(&lines, text, "\n");
    char *command = lines.count ? read_failed_command(lines.items[lines.count - 1]) : NULL;
    list_clear(&lines);
    return command;
}
