/* Makes any bytes safe to show. */
#include "launcher/text/escape.h"

#include "common/buffer.h"
#include "common/text.h"

#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

enum { LAST_CODE_POINT = 0x10ffff };

static char *escape(const char *text, bool keep_controls)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    struct buffer out = {0};
    for (size_t left = strlen(text), length = 0; left > 0; text += length, left -= length) {
        wchar_t letter = 0;
        length = mbrtowc(&letter, text, left, &(mbstate_t){0});
        const bool valid = length <= left && letter <= LAST_CODE_POINT;
        if (valid && (keep_controls || letter == '\n' || iswprint((wint_t)letter))) {
            buffer_add(&out, text, length);
        } else {
            buffer_format(&out, *text == '\t' ? " " : "\\x%02x", (unsigned char)*text);
            length = 1;
        }
    }
    return buffer_take(&out);
}

char *escape_for_terminal(const char *text)
{
    return escape(text, false);
}

void colour_add(struct buffer *out, int fd, enum colour colour, const char *text)
{
    static const char *const codes[] = {
        [COLOUR_HEADING] = "1", [COLOUR_GOOD] = "32", [COLOUR_ODD] = "1;33", [COLOUR_BAD] = "1;31"};
    const char *refusal = getenv("NO_COLOR");
    char *safe = escape_for_terminal(text);
    if (colour != COLOUR_NONE && !(refusal && *refusal) && !text_equal(getenv("TERM"), "dumb") &&
        isatty(fd))
        buffer_format(out, "\033[%sm%s\033[0m", codes[colour], safe);
    else
        buffer_format(out, "%s", safe);
    free(safe);
}

json_t *escape_json_text(const char *text)
{
    if (!text)
        return json_null();
    char *valid = escape(text, true);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

json_t *escape_json_list(const struct list *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, escape_json_text(list->items[i]));
    return array;
}
