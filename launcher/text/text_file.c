/* Reading host, rank and app files line by line, and cutting lines into words. */
#include "launcher/text/text_file.h"

#include "common/file.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

enum { LARGEST_FILE_MB = 64 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static int read_lines(const char *path, char *text, line_reader *read_line, void *context,
                      struct error *error)
{
    for (size_t number = 1; *text; number++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + (text_starts(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        if (text_starts(text, BYTE_ORDER_MARK)) /* on any line, for files that were joined */
            text += strlen(BYTE_ORDER_MARK);
        for (char *last = end; last > text && isspace((unsigned char)last[-1]);)
            *--last = '\0';
        if (read_line(context, text, error) < 0)
            return error_prefix(error, "%s:%zu", path, number);
        text = next;
    }
    return 0;
}

int text_file_read(const char *path, line_reader *read_line, void *context, struct error *error)
{
    struct buffer text = {0};
    int result = file_read(path, (size_t)LARGEST_FILE_MB << 20, &text);
    if (result < 0 && errno == EFBIG)
        error_set(error, "%s is larger than %d MB", path, LARGEST_FILE_MB);
    else if (result < 0)
        error_set(error, "cannot read %s: %s", path, strerror(errno));
    else if (strlen(buffer_text(&text)) < text.length)
        result = error_set(error, "%s is not plain text; if it is UTF-16, save it as UTF-8", path);
    else if (text.length > 0)
        result = read_lines(path, text.bytes, read_line, context, error);
    buffer_clear(&text);
    return result;
}

/* Text pasted from a web page has no-break spaces. */
static const char *skip_blanks(const char *text)
{
    while (text_starts(text += strspn(text, WHITE_SPACE), NO_BREAK_SPACE))
        text += strlen(NO_BREAK_SPACE);
    return text;
}

/* Do the blanks between these two stand inside one field? */
static bool joins(char before, const char *after)
{
    return strchr("=,;", before) || strchr("=,;", *after) ||
           (before == ':' && isdigit((unsigned char)*after)) ||
           (after[0] == ':' && after[1] != ':');
}

struct list text_file_fields(const char *line)
{
    struct list fields = {0};
    struct buffer field = {0};
    for (const char *at = skip_blanks(line); *at && *at != '#';) {
        buffer_add(&field, at, 1);
        const char *next = skip_blanks(at + 1);
        if (!*next || *next == '#' || (next > at + 1 && !joins(*at, next)))
            list_adopt(&fields, buffer_take(&field));
        at = next;
    }
    return fields;
}

/* Returns where the word ends, or NULL if a quote stays open. */
static const char *read_word(const char *at, struct buffer *word)
{
    char quote = '\0';
    for (; *at && (quote || skip_blanks(at) == at); at++) {
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            buffer_add(word, ++at, 1);
        else if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else
            buffer_add(word, at, 1);
    }
    return quote ? NULL : at;
}

int text_file_marked_words(const char *line, struct list *words, struct buffer *quoted,
                           struct error *error)
{
    while (*(line = skip_blanks(line)) && *line != '#') {
        struct buffer word = {0};
        const char *end = read_word(line, &word);
        const bool is_quoted = !end || (size_t)(end - line) != word.length;
        buffer_add(quoted, is_quoted ? "\1" : "", 1);
        list_adopt(words, buffer_take(&word));
        if (!end)
            return error_set(error, "a quote is not closed");
        line = end;
    }
    return 0;
}

int text_file_words(const char *line, struct list *words, struct error *error)
{
    struct buffer quoted = {0};
    const int result = text_file_marked_words(line, words, &quoted, error);
    buffer_clear(&quoted);
    return result;
}
