/* Makes any bytes safe to show. */
#include "launcher/console/escape.h"

#include "common/buffer.h"

#include <locale.h>
#include <stdbool.h>
#include <string.h>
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

char *escape_for_json(const char *text)
{
    return escape(text, true);
}
