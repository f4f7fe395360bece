/* Expands the % letters of a label or file name pattern. */
#include "launcher/text/label.h"

#include <stdio.h>
#include <time.h>

static void add_time(struct buffer *out)
{
    const time_t now = time(NULL);
    struct tm parts;
    char text[64];
    buffer_add(out, text, strftime(text, sizeof text, "%a %b %e %T %Y", localtime_r(&now, &parts)));
}

static void add_field(struct buffer *out, char letter, const struct label_facts *facts)
{
    switch (letter) {
    case 'r':
        buffer_format(out, "%u", facts->rank);
        break;
    case 'R':
        buffer_format(out, "%0*u", snprintf(NULL, 0, "%u", facts->world_size), facts->rank);
        break;
    case 'h':
        buffer_format(out, "%s", facts->host);
        break;
    case 'p':
        buffer_format(out, "%u", facts->node);
        break;
    case 's':
        buffer_format(out, facts->stream == STREAM_STDOUT ? "stdout" : "stderr");
        break;
    case 'g':
    case 'j':
        buffer_format(out, "%u", facts->world + (letter == 'j'));
        break;
    case 't':
        add_time(out);
        break;
    default:
        buffer_add(out, &letter, 1);
    }
}

void label_expand(struct buffer *out, const char *pattern, const struct label_facts *facts)
{
    for (const char *at = pattern; *at; at++) {
        if (*at == '%' && at[1])
            add_field(out, *++at, facts);
        else
            buffer_add(out, at, 1);
    }
}
