/* Colour, for terminals that want it. */
#include "launcher/console/colour.h"

#include "common/text.h"
#include "launcher/console/escape.h"

#include <stdlib.h>
#include <unistd.h>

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
