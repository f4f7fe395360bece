/* Text from users and nodes may hold any bytes. These make it safe for a terminal or for JSON, by
 * writing \xNN for whatever is not. */
#pragma once

#include "common/buffer.h"
#include "common/list.h"

#include <jansson.h>

/* Keeps printable UTF-8 and newlines. */
char *escape_for_terminal(const char *text);

enum colour { COLOUR_NONE, COLOUR_HEADING, COLOUR_GOOD, COLOUR_ODD, COLOUR_BAD };

/* Adds `text`, made safe to show, and coloured if `fd` is a terminal and NO_COLOR is not set. */
void colour_add(struct buffer *out, int fd, enum colour colour, const char *text);

/* Any bytes as a JSON string; NULL as null. */
json_t *escape_json_text(const char *text);
json_t *escape_json_list(const struct list *list);
