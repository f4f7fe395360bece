/* Recognises repeats of the loader's own lines. */
#include "launcher/report/report_echo.h"

#include "common/list.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_PIECE = 2048, MOST_LINES = 64 };

static bool is_from_loader(const char *line)
{
    return strstr(line, ": error while loading shared libraries: ") ||
           strstr(line, ": symbol lookup error: ") || strstr(line, "' not found (required by ") ||
           text_starts(line, "ERROR: ld.so: object '") ||
           text_ends(line, ": CPU ISA level is lower than required");
}

bool report_echo_is_repeat(const char *bytes, size_t length)
{
    static struct list seen;
    if (length == 0 || length > LONGEST_PIECE || bytes[length - 1] != '\n' ||
        memchr(bytes, '\0', length))
        return false;
    char *text = text_copy_part(bytes, length);
    bool is_repeat = true;
    for (char *line = text, *end = NULL; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (list_contains(&seen, line))
            continue;
        is_repeat = false;
        if (is_from_loader(line) && seen.count < MOST_LINES)
            list_add(&seen, line);
    }
    free(text);
    return is_repeat;
}
