/* Reading the loader's log. It announces every dlopen of a new file and every success, but not
 * every failure: an attempt has failed if something else begins before it succeeds. */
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
        complaint_destroy(chain->complaint);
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

/* Keeps the attempt, if there is one, as a failure; but each file only once. */
static void fail_attempt(struct reader *reader)
{
    struct failed_dlopen *attempt = reader->attempt;
    if (!attempt)
        return;
    if (reader->sought && !attempt->complaint)
        complaint_add(&attempt->complaint,
                      (struct complaint){.kind = COMPLAINT_MISSING, .object = reader->sought});
    struct failed_dlopen **end = &reader->log->failures;
    while (*end && !text_equal((*end)->file, attempt->file))
        end = &(*end)->next;
    if (!*end) {
        *end = attempt;
        reader->attempt = NULL;
    }
    forget_attempt(reader);
}

/* The loader has gone on to what follows a good dlopen. That is another's, if ours never mapped. */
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
    if (!words || !object_end || attempt->complaint)
        return;
    char *line = text_format("%.*s: %s", (int)(object_end - text), text, words);
    complaint_parse(&attempt->complaint, line);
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
static struct finding *explain_dlopen(const struct inquiry *inquiry, const struct load_map *host,
                                      const struct failed_dlopen *failure)
{
    struct verdict unwanted = {0};
    struct load_map plugin = plugins_open(inquiry, host, failure->file, &unwanted);
    /* The log knows best which symbol was out of reach, but cannot tell a bad file from none. */
    struct finding *findings = NULL;
    if (!failure->complaint || failure->complaint->kind == COMPLAINT_MISSING)
        findings = plugins_explain(inquiry, &plugin, failure->file, SYMBOLS_IGNORED);
    if (failure->complaint && !findings)
        findings = explain_complaint(inquiry, &plugin, failure->complaint);
    for (struct finding *finding = findings; finding; finding = finding->next) {
        text_replace(&finding->stage, text_copy("plugin"));
        text_replace(&finding->message,
                     text_format("dlopen failed in %s: %s", text_base_name(failure->caller),
                                 finding->message));
        finding_as_warning(finding);
    }
    load_map_clear(&plugin);
    verdict_clear(&unwanted);
    return findings;
}

void dlopen_log_explain(struct inquiry *inquiry, struct verdict *verdict)
{
    struct dlopen_log log = {0};
    for (size_t i = 0; i < inquiry->objects.count; i++) {
        struct buffer text = {0};
        file_read(inquiry->objects.items[i], LONGEST_LOG, &text);
        dlopen_log_parse(&log, buffer_text(&text));
        buffer_clear(&text);
    }
    /* What did open shows where to look for a symbol that was out of reach. */
    list_clear(&inquiry->objects);
    list_extend(&inquiry->objects, log.opened.items);
    struct command command;
    command_follow(&command, inquiry, verdict);
    for (const struct failed_dlopen *failure = log.failures; failure; failure = failure->next)
        finding_append(&verdict->findings, explain_dlopen(inquiry, command.host, failure));
    command_clear(&command);
    dlopen_log_clear(&log);
}
