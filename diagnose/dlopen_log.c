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
    struct failed_dlopen **chain;
    struct failed_dlopen *attempt; /* NULL between attempts */
    bool is_mapped;
};

static void end_attempt(struct reader *reader, bool has_failed)
{
    struct failed_dlopen **end = reader->chain;
    while (reader->attempt && *end && !text_equal((*end)->file, reader->attempt->file))
        end = &(*end)->next;
    if (reader->attempt && has_failed && !*end)
        *end = reader->attempt;
    else
        dlopen_log_destroy(reader->attempt);
    reader->attempt = NULL;
    reader->is_mapped = false;
}

/* "OBJECT: error: symbol lookup error: WORDS (fatal)" holds what dlerror gives as "OBJECT: WORDS".
 */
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
    } else if (text_ends(text, "generating link map")) {
        reader->is_mapped = reader->attempt;
    } else if (text_ends(text, "destroying link map")) {
        end_attempt(reader, true);
    } else if (text_starts(text, "calling init: ") || text_starts(text, "opening file=")) {
        end_attempt(reader, !reader->is_mapped);
    } else if (reader->attempt && reader->is_mapped) {
        read_error(reader->attempt, text);
    }
}

void dlopen_log_parse(struct failed_dlopen **chain, const char *text)
{
    struct reader reader = {.chain = chain};
    struct list lines = {0};
    list_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++)
        if (trace_debug_text(lines.items[i]))
            read_line(&reader, trace_debug_text(lines.items[i]));
    end_attempt(&reader, true);
    list_clear(&lines);
}

void dlopen_log_destroy(struct failed_dlopen *chain)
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
