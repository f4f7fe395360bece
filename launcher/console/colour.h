/* Colour, for terminals that want it. */
#ifndef LAUNCHER_CONSOLE_COLOUR_H
#define LAUNCHER_CONSOLE_COLOUR_H

#include "common/buffer.h"

enum colour { COLOUR_NONE, COLOUR_HEADING, COLOUR_GOOD, COLOUR_ODD, COLOUR_BAD };

/* Adds `text`, made safe to show, and coloured if `fd` is a terminal and NO_COLOR is not set. */
void colour_add(struct buffer *out, int fd, enum colour colour, const char *text);

#endif
