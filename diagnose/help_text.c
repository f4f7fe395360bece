/* Open MPI 4 writes these to each rank's stderr, among the program's own lines. A program may draw
 * the same rule, so a text must also have words that only Open MPI uses. */
#include "diagnose/help_text.h"

#include "common/list.h"
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/evidence.h"

#include <stdlib.h>
#include <string.h>

#define RULE "--------------------------------------------------------------------------\n"
#define ERROR_START "*** An error occurred in "
#define ERROR_END "MPI job"

enum { LONGEST_TEXT = 4096 };

static const char *find(const char *from, const char *end, const char *words)
{
    return memmem(from, (size_t)(end - from), words, strlen(words));
}

static bool has_open_mpi_words(const char *from, const char *end)
{
    static const char *const words[] = {
        "Open MPI ",   "Open MPI\n",    "MPI_INIT",     "MPI_FINALIZE",
        "MPI job",     "MPI function",  "MCA ",         "MCA\n",
        " BTL",        "PSM ",          "PSM2",         "SHMEM",
        "OpenFabrics", "  Local host:", "\nFramework:", "  Valid values :"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (find(from, end, words[i]))
            return true;
    return false;
}

static bool begins_with_rule(const char *line, const char *end)
{
    return (size_t)(end - line) >= strlen(RULE) && memcmp(line, RULE, strlen(RULE)) == 0;
}

/* Where the text that begins with this line ends; NULL if none does. */
static const char *find_end(const char *line, const char *line_end, const char *end)
{
    end = end - line > LONGEST_TEXT ? line + LONGEST_TEXT : end;
    if (begins_with_rule(line, end)) {
        const char *last = find(line_end, end, "\n" RULE);
        /* Prose has several lines. */
        const char *first_end = last ? find(line_end + 1, end, "\n") : NULL;
        return first_end && first_end < last && has_open_mpi_words(line, last + 1)
                   ? last + 1 + strlen(RULE)
                   : NULL;
    }
    if ((*line != '[' && *line != '*') || !find(line, line_end, ERROR_START))
        return NULL;
    const char *last = find(line, end, ERROR_END);
    const char *last_end = last ? find(last, end, "\n") : NULL;
    return last_end ? last_end + 1 : NULL;
}

struct help_text help_text_find(const char *bytes, size_t length)
{
    const char *end = bytes + length;
    for (const char *line = bytes, *line_end = NULL;
         line < end && (line_end = memchr(line, '\n', (size_t)(end - line))); line = line_end + 1) {
        const char *text_end =
            line_end - line < LONGEST_TEXT ? find_end(line, line_end, end) : NULL;
        if (text_end)
            return (struct help_text){line, (size_t)(text_end - line)};
    }
    return (struct help_text){0};
}

char *help_text_gist(struct help_text help, const char *host)
{
    char *text = text_copy_part(help.start, help.length);
    struct list lines = {0};
    struct buffer kept = {0};
    list_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        const char *after_prefix = *line == '[' ? text_after(line, "] ") : NULL;
        if (!strcasestr(line, "host:"))
            buffer_format(&kept, "%s\n", after_prefix ? after_prefix : line);
    }
    char *gist = evidence_gist(buffer_text(&kept), host);
    buffer_clear(&kept);
    list_clear(&lines);
    free(text);
    return gist;
}
