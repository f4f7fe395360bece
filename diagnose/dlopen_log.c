/* Parsing the loader's debug log. The log shows every dlopen of a new file and every success, but
 * not every failure. So an attempt has failed if something else begins before it succeeds. */
#include "diagnose/dlopen_log.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/command.h"
#include "diagnose/explain.h"
#include "diagnose/plugins.h"

#include <stdlib.h>
#include <string.h>

#define ATTEMPT ";  dynamically loaded by "

enum { LONGEST_LOG = 64 * 1024 * 1024 };

struct reader {
    struct dlopen_log *log;
    struct failed_dlopen *attempt; /* NULL between attempts */
    bool is_mapped;
    char *sought; /* a dependency that has not been found yet, or NULL */
};

static void destroy_attempts(struct failed_dlopen *chain)
{
    while (chain) {
        struct failed_dlopen *next = chain->next;
        free(chain->file);
        free(chain->caller);
        loader_error_destroy(chain->loader_error);
        free(chain);
        chain = next;
    }
}

static void forget_attempt(struct reader *reader)
{
    destroy_attempts(reader->attempt);
    free(reader->sought);
    *reader = (struct reader){.log = reader->log};
}

/* Records the current attempt, if any, as a failure. Each file is recorded once. */
static void fail_attempt(struct reader *reader)
{
    struct failed_dlopen *attempt = reader->attempt;
    if (!attempt)
        return;
    if (reader->sought && !attempt->loader_error)
        loader_error_add(&attempt->loader_error, (struct loader_error){.kind = LOADER_ERROR_MISSING,
                                                                       .object = reader->sought});
    struct failed_dlopen **end = &reader->log->failures;
    while (*end && !text_equal((*end)->file, attempt->file))
        end = &(*end)->next;
    if (!*end) {
        *end = attempt;
        reader->attempt = NULL;
    }
    forget_attempt(reader);
}

/* Called for a line that follows a successful dlopen. If our file was never mapped, the line
 * belongs to another dlopen, and ours failed. */
static void pass_attempt(struct reader *reader)
{
    if (reader->is_mapped)
        forget_attempt(reader);
    else
        fail_attempt(reader);
}

/* "OBJECT: error: symbol lookup error: WORDS (fatal)" is dlerror's "OBJECT: WORDS". */
static void read_error(struct failed_dlopen *attempt, const char *text)
{
    const char *words = text_after(text, " lookup error: ");
    const char *object_end = strstr(text, ": error: ");
    if (!words || !object_end || attempt->loader_error)
        return;
    char *line = text_format("%.*s: %s", (int)(object_end - text), text, words);
    loader_error_parse(&attempt->loader_error, line);
    free(line);
}

static void read_line(struct reader *reader, const char *text)
{
    if (text_starts(text, "file=") && strstr(text, ATTEMPT)) {
        fail_attempt(reader);
        reader->attempt = memory_new(1, sizeof *reader->attempt);
        reader->attempt->file = load_map_debug_name(text_after(text, "="));
        reader->attempt->caller = load_map_debug_name(text_after(text, ATTEMPT));
    } else if (text_starts(text, "opening file=")) {
        char *path = load_map_debug_name(text_after(text, "="));
        list_add_unique(&reader->log->opened, path);
        free(path);
        pass_attempt(reader);
    } else if (text_ends(text, "destroying link map")) {
        fail_attempt(reader);
    } else if (text_starts(text, "calling init: ")) {
        pass_attempt(reader);
    } else if (reader->attempt && text_ends(text, "generating link map")) {
        reader->is_mapped = true;
        text_replace(&reader->sought, NULL);
    } else if (reader->is_mapped && text_starts(text, "file=") && strstr(text, ";  needed by ")) {
        text_replace(&reader->sought, load_map_debug_name(text_after(text, "=")));
    } else if (reader->attempt && reader->is_mapped) {
        read_error(reader->attempt, text);
    }
}

void dlopen_log_parse(struct dlopen_log *log, const char *text)
{
    struct reader reader = {.log = log};
    struct list lines = {0};
    list_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++)
        if (load_map_debug_text(lines.items[i]))
            read_line(&reader, load_map_debug_text(lines.items[i]));
    fail_attempt(&reader);
    list_clear(&lines);
}

void dlopen_log_clear(struct dlopen_log *log)
{
    destroy_attempts(log->failures);
    list_clear(&log->opened);
    log->failures = NULL;
}

/* NULL if the file opens after all, as one does that was only probed for with RTLD_NOLOAD. */
static struct finding *explain_dlopen(const struct diagnose_request *request,
                                      const struct load_map *program,
                                      const struct failed_dlopen *failure)
{
    struct diagnosis unwanted = {0};
    struct load_map plugin = plugins_open(request, program, failure->file, &unwanted);
    /* The log names a missing symbol exactly, but cannot tell a damaged file from a missing one. */
    struct finding *findings = NULL;
    if (!failure->loader_error || failure->loader_error->kind == LOADER_ERROR_MISSING)
        findings = plugins_explain(request, &plugin, failure->file, SYMBOLS_IGNORED);
    if (failure->loader_error && !findings)
        findings = explain_loader_error(request, &plugin, failure->loader_error);
    for (struct finding *finding = findings; finding; finding = finding->next) {
        finding->stage = STAGE_PLUGIN;
        text_replace(&finding->message,
                     text_format("dlopen failed in %s: %s", text_base_name(failure->caller),
                                 finding->message));
        finding_as_warning(finding);
    }
    load_map_clear(&plugin);
    diagnosis_clear(&unwanted);
    return findings;
}

void dlopen_log_explain(struct diagnose_request *request, struct diagnosis *diagnosis)
{
    struct dlopen_log log = {0};
    for (size_t i = 0; i < request->objects.count; i++) {
        struct buffer text = {0};
        file_read(request->objects.items[i], LONGEST_LOG, &text);
        dlopen_log_parse(&log, buffer_text(&text));
        buffer_clear(&text);
    }
    /* The files that did open show where to search for a missing symbol. */
    list_clear(&request->objects);
    list_extend(&request->objects, log.opened.items);
    struct command command;
    command_follow(&command, request, diagnosis);
    for (const struct failed_dlopen *failure = log.failures; failure; failure = failure->next)
        finding_append(&diagnosis->findings,
                       explain_dlopen(request, command.main_program, failure));
    command_clear(&command);
    dlopen_log_clear(&log);
}
