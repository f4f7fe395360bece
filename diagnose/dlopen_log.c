/* Reading the loader's log. It announces every dlopen of a new file and every success, but not
 * every failure: an attempt has failed if something else begins before it succeeds. */
#include "diagnose/dlopen_log.h"

#include "common/memory.h"
#include "common/text.h"
#include "diagnose/trace.h"

#include <stdlib.h>
#include <string.h>

#define ATTEMPT ";  dynamically loaded by "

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

static void end_attempt(struct reader *reader, bool has_failed)
{
    struct failed_dlopen *attempt = reader->attempt;
    struct failed_dlopen **end = &reader->log->failures;
    while (attempt && *end && !text_equal((*end)->file, attempt->file))
        end = &(*end)->next;
    if (attempt && reader->sought && !attempt->complaint)
        complaint_add(&attempt->complaint,
                      (struct complaint){.kind = COMPLAINT_MISSING, .object = reader->sought});
    if (has_failed && !*end)
        *end = attempt;
    else
        destroy_attempts(attempt);
    free(reader->sought);
    *reader = (struct reader){.log = reader->log};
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
        end_attempt(reader, true);
        reader->attempt = memory_new(1, sizeof *reader->attempt);
        reader->attempt->file = trace_debug_name(text_after(text, "="));
        reader->attempt->caller = trace_debug_name(text_after(text, ATTEMPT));
    } else if (text_starts(text, "opening file=")) {
        char *path = trace_debug_name(text_after(text, "="));
        list_add_unique(&reader->log->opened, path);
        free(path);
        end_attempt(reader, !reader->is_mapped);
    } else if (text_starts(text, "calling init: ") || text_ends(text, "destroying link map")) {
        end_attempt(reader, !reader->is_mapped || text_ends(text, "link map"));
    } else if (reader->attempt && text_ends(text, "generating link map")) {
        reader->is_mapped = true;
        text_replace(&reader->sought, NULL);
    } else if (reader->is_mapped && text_starts(text, "file=") && strstr(text, ";  needed by ")) {
        text_replace(&reader->sought, trace_debug_name(text_after(text, "=")));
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
        if (trace_debug_text(lines.items[i]))
            read_line(&reader, trace_debug_text(lines.items[i]));
    end_attempt(&reader, true);
    list_clear(&lines);
}

void dlopen_log_clear(struct dlopen_log *log)
{
    destroy_attempts(log->failures);
    list_clear(&log->opened);
    log->failures = NULL;
}
