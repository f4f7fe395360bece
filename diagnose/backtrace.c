/* Reads frames in these forms:
 *
 *   [n2:00116] [ 1] ./app(+0x1264)[0x55b2a9470264]        Open MPI
 *    4  ./app(solve+0x1c) [0x560855d43264]                UCX
 *    4 0x0000000000001264 solve()  /src/app.c:12          UCX, where it has libbfd
 *   #3  0x7fc262eca115 in solve_                          gfortran
 *           at /src/app.f90:8                                                                  */
#include "diagnose/backtrace.h"

#include "common/list.h"
#include "common/memory.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define GFORTRAN_PLACE "\tat "

enum { PAGE_MASK = 0xfff, MOST_LINES_AFTER = 12, FIRST_LINES_KEPT = 96, LAST_LINES_KEPT = 16 };

static const struct {
    const char *words;
    enum printer printer;
} headings[] = {
    {"*** Process received signal ***", PRINTER_MPI},
    {"==== backtrace (tid:", PRINTER_MPI},
    {"Backtrace for this error:", PRINTER_GFORTRAN_SIGNAL},
    {"Error termination. Backtrace:", PRINTER_GFORTRAN_ERROR},
};

static bool read_heading(const char *line, enum printer *printer)
{
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        if (strstr(line, headings[i].words)) {
            *printer = headings[i].printer;
            return true;
        }
    }
    return false;
}

/* What follows the frame's number, or NULL if the line has none. */
static const char *skip_number(const char *line)
{
    const char *at = *line == '[' ? text_after(line, "] [") : line + (*line == '#');
    if (!at)
        return NULL;
    at += strspn(at, " ");
    const size_t digits = strspn(at, DIGITS);
    at += digits + (at[digits] == ']');
    return digits > 0 && *at == ' ' ? at + strspn(at, " ") : NULL;
}

static void read_place(struct printed_frame *frame, const char *place)
{
    const char *colon = strrchr(place, ':');
    if (!colon || !text_to_number(colon + 1, UINT32_MAX, &frame->line))
        return;
    char *path = text_copy_part(place, (size_t)(colon - place));
    text_replace(&frame->file, text_copy(text_base_name(path)));
    free(path);
}

/* "0xADDRESS in SYMBOL" or "0xADDRESS SYMBOL()  PLACE" */
static bool read_named_frame(const char *text, struct printed_frame *frame)
{
    char *rest = NULL;
    frame->address = strtoull(text, &rest, 16);
    const char *place = strstr(rest, "()  ");
    if (text_starts(rest, " in ")) {
        rest += strlen(" in ");
        text_replace(&frame->symbol, text_copy(text_equal(rest, "???") ? "" : rest));
        return true;
    }
    if (!place || *rest != ' ')
        return false;
    text_replace(&frame->symbol, text_copy_part(rest + 1, (size_t)(place - rest - 1)));
    read_place(frame, place + strlen("()  "));
    return true;
}

/* "OBJECT(SYMBOL+0xOFFSET) [0xADDRESS]", as glibc writes it. Only the address is always there. */
static bool read_raw_frame(const char *text, struct printed_frame *frame)
{
    const char *end = strrchr(text, '[');
    if (!end || !text_starts(end, "[0x") || !text_ends(end, "]"))
        return false;
    frame->address = strtoull(end + 1, NULL, 16);
    end -= end > text && end[-1] == ' ';
    const char *open =
        end > text && end[-1] == ')' ? memrchr(text, '(', (size_t)(end - text)) : NULL;
    const char *plus = open ? memchr(open, '+', (size_t)(end - open)) : NULL;
    text_replace(&frame->object, text_copy_part(text, (size_t)((open ? open : end) - text)));
    if (plus) {
        text_replace(&frame->symbol, text_copy_part(open + 1, (size_t)(plus - open - 1)));
        frame->has_offset = true;
        frame->offset = strtoull(plus + 1, NULL, 16);
    }
    return true;
}

static void clear_frame(const struct printed_frame *frame)
{
    free(frame->object);
    free(frame->symbol);
    free(frame->file);
}

/* Returns whether the line is a part of a frame. */
static bool add_line(struct printed_backtrace *backtrace, const char *line)
{
    if (text_starts(line, GFORTRAN_PLACE)) {
        struct printed_frame *last =
            backtrace->count ? &backtrace->frames[backtrace->count - 1] : NULL;
        if (last && !*last->file)
            read_place(last, line + strlen(GFORTRAN_PLACE));
        return strrchr(line, ':') && !text_ends(line, ")"); /* Java's frames begin so too */
    }
    const char *text = skip_number(line);
    if (!text)
        return false;
    struct printed_frame frame = {
        .object = text_copy(""), .symbol = text_copy(""), .file = text_copy("")};
    if (!(text_starts(text, "0x") ? read_named_frame : read_raw_frame)(text, &frame)) {
        clear_frame(&frame);
        return false;
    }
    backtrace->frames = memory_grow(backtrace->frames, backtrace->count, sizeof frame);
    backtrace->frames[backtrace->count++] = frame;
    return true;
}

struct printed_backtrace backtrace_parse(const char *text)
{
    struct list lines = {0};
    list_split(&lines, text, "\n");
    struct printed_backtrace backtrace = {0};
    size_t first = lines.count;
    while (first > 0 && !read_heading(lines.items[first - 1], &backtrace.printer))
        first--;
    size_t others = 0;
    for (size_t i = first; first > 0 && i < lines.count && others <= MOST_LINES_AFTER; i++)
        others = add_line(&backtrace, lines.items[i]) ? 0 : others + 1;
    if (others > MOST_LINES_AFTER)
        backtrace_clear(&backtrace);
    list_clear(&lines);
    return backtrace;
}

char *backtrace_identity(const struct printed_backtrace *backtrace)
{
    struct buffer identity = {0};
    for (size_t i = 0; i < backtrace->count; i++) {
        const struct printed_frame *frame = &backtrace->frames[i];
        buffer_format(&identity, "%s %s %" PRIx64 " %" PRIx64 " %" PRIu32 "\n", frame->object,
                      frame->symbol, frame->offset, frame->address & PAGE_MASK, frame->line);
    }
    return buffer_take(&identity);
}

void backtrace_clear(struct printed_backtrace *backtrace)
{
    for (size_t i = 0; i < backtrace->count; i++)
        clear_frame(&backtrace->frames[i]);
    free(backtrace->frames);
    *backtrace = (struct printed_backtrace){0};
}

bool backtrace_has_line(const char *line)
{
    char *whole = text_copy_part(line, strcspn(line, "\n"));
    struct printed_backtrace scratch = {0};
    const bool is_part = add_line(&scratch, whole) || read_heading(whole, &scratch.printer) ||
                         strstr(whole, "*** End of error message ***") ||
                         text_equal(whole, "=================================");
    backtrace_clear(&scratch);
    free(whole);
    return is_part;
}

/* The start of the next line, or NULL. */
static const char *next_line(const char *at)
{
    const char *end = strchr(at, '\n');
    return end ? end + 1 : NULL;
}

/* The last lines stay too: they tell where gfortran's program was loaded. */
static void shorten_long_backtraces(struct buffer *tail)
{
    struct buffer kept = {0};
    const char *copied = tail->bytes;
    size_t run = 0;
    for (const char *line = tail->bytes, *next = NULL; (next = next_line(line)); line = next) {
        run = backtrace_has_line(line) ? run + 1 : 0;
        if (run == FIRST_LINES_KEPT) {
            buffer_add(&kept, copied, (size_t)(next - copied));
            copied = next;
        }
        if (run > FIRST_LINES_KEPT + LAST_LINES_KEPT)
            copied = next_line(copied);
    }
    buffer_add(&kept, copied, (size_t)(tail->bytes + tail->length - copied));
    buffer_clear(tail);
    *tail = kept;
}

void backtrace_add_to_tail(struct buffer *tail, const char *bytes, size_t length, size_t limit)
{
    buffer_add(tail, bytes, length);
    if (tail->length <= limit)
        return;
    const char *middle = next_line(tail->bytes + tail->length - limit / 2);
    if (middle && backtrace_has_line(middle))
        shorten_long_backtraces(tail);
    if (tail->length > limit)
        buffer_drop(tail, tail->length - limit);
}
