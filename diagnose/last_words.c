/* Reads the fixed words of MPI libraries and of language runtimes. */
#include "diagnose/last_words.h"

#include "common/memory.h"
#include "common/text.h"
#include "diagnose/backtrace.h"
#include "diagnose/help_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define OPEN_MPI_ERROR "*** An error occurred in "
#define OPEN_MPI_ABORT "MPI_ABORT was invoked"
#define MPICH_ERROR "Fatal error in "
#define MPICH_CALLS "internal_* PMPI_* MPI_* MPIX_*"

/* finding_quote keeps twelve lines. */
enum { LINES_BEFORE_REASON = 1, REASON_LINES = 4, LAST_LINES = 7 };

/* The last of the library's fatal errors and notices of MPI_Abort, or "". */
static const char *find_verdict(const char *text)
{
    for (const char *at = text + strlen(text); at-- > text;)
        if (text_starts(at, OPEN_MPI_ERROR) || text_starts(at, OPEN_MPI_ABORT) ||
            text_starts(at, "application called MPI_Abort") ||
            (text_starts(at, MPICH_ERROR) && text_matches(at + strlen(MPICH_ERROR), MPICH_CALLS)))
            return at;
    return "";
}

/* The error ends at any of `ends`, and may be NULL. */
static char *write_error(const char *call, const char *error, const char *ends)
{
    const int length = error ? (int)strcspn(error, ends) : 0;
    if (length == 0)
        return text_format("%s failed", call);
    const bool is_word = length > 1 && islower((unsigned char)error[1]);
    return text_format("%s failed: %c%.*s", call, is_word ? tolower((unsigned char)*error) : *error,
                       length - 1, error + 1);
}

/* "MPI_Recv", and some lines later "*** MPI_ERR_TRUNCATE: message truncated". */
static char *read_open_mpi_error(const char *text)
{
    if (!text_starts(text, "MPI"))
        return write_error("the MPI library", text, "\n");
    char *call = text_copy_part(text, strcspn(text, WHITE_SPACE));
    const char *error_class = strstr(text, "*** MPI_ERR_");
    char *message = write_error(call, error_class ? text_after(error_class, ": ") : NULL, "\n");
    free(call);
    return message;
}

/* "internal_Recv: Message truncated, error stack:" */
static char *read_mpich_error(const char *text)
{
    const char *name = strchr(text, '_') + 1;
    const size_t length = strcspn(name, ":" WHITE_SPACE);
    char *call =
        text_format("%s_%.*s", text_starts(text, "MPIX") ? "MPIX" : "MPI", (int)length, name);
    char *message =
        write_error(call, text_starts(name + length, ": ") ? name + length + 2 : NULL, ",\n");
    free(call);
    return message;
}

char *last_words_fatal_error(const char *text)
{
    const char *verdict = find_verdict(text);
    if (text_starts(verdict, OPEN_MPI_ERROR))
        return read_open_mpi_error(verdict + strlen(OPEN_MPI_ERROR));
    return text_starts(verdict, MPICH_ERROR) ? read_mpich_error(verdict + strlen(MPICH_ERROR))
                                             : NULL;
}

bool last_words_tell_of_abort_call(const char *text)
{
    const char *verdict = find_verdict(text);
    return *verdict && !text_starts(verdict, OPEN_MPI_ERROR) && !text_starts(verdict, MPICH_ERROR);
}

static bool gives_reason(const char *line)
{
    static const char *const markers[] = {
        "Fortran runtime error", "ERROR STOP",    "forrtl: ",
        "terminate called",      ": Assertion `", "ERROR: AddressSanitizer",
        "' panicked at ",        MPICH_ERROR,     OPEN_MPI_ERROR};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (strstr(line, markers[i]))
            return true;
    return false;
}

/* MPICH names each function that passed the error on, most of them with nothing to say. */
static bool is_bare_function(const char *line)
{
    return text_starts(line, "MPI") && (text_ends(line, ".: ") || text_ends(line, "): "));
}

static void add_telling_lines(struct list *lines, const char *text, size_t length, unsigned parts)
{
    char *copy = text_copy_part(text, length);
    struct list all = {0};
    list_split(&all, copy, "\n");
    for (size_t i = 0; i < all.count; i++)
        if (!is_bare_function(all.items[i]) &&
            ((parts & QUOTE_BACKTRACE) || !backtrace_has_line(all.items[i])))
            list_add(lines, all.items[i]);
    list_clear(&all);
    free(copy);
}

static struct list list_telling_lines(const char *text, unsigned parts)
{
    struct list lines = {0};
    while (!(parts & QUOTE_HELP_TEXTS)) {
        const struct help_text help = help_text_find(text, strlen(text));
        if (!help.start)
            break;
        add_telling_lines(&lines, text, (size_t)(help.start - text), parts);
        text = help.start + help.length;
    }
    add_telling_lines(&lines, text, strlen(text), parts);
    return lines;
}

void last_words_quote(struct finding *finding, const char *text, unsigned parts)
{
    struct list lines = list_telling_lines(text, parts);
    size_t reason = lines.count;
    for (size_t i = 0; i < lines.count; i++)
        reason = gives_reason(lines.items[i]) ? i : reason;
    const size_t first = reason - (reason > 0 ? LINES_BEFORE_REASON : 0);
    const bool has_gap = first + REASON_LINES + LAST_LINES + 1 < lines.count;
    struct buffer kept = {0};
    for (size_t i = has_gap ? first : 0; i < lines.count; i++) {
        if (has_gap && i == first + REASON_LINES) {
            buffer_format(&kept, "...\n");
            i = lines.count - LAST_LINES;
        }
        buffer_format(&kept, "%s\n", lines.items[i]);
    }
    finding_quote(finding, buffer_text(&kept));
    buffer_clear(&kept);
    list_clear(&lines);
}
