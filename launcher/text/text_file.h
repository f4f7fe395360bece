/* Reads text files with any line ending, a byte-order mark, or no last newline. */
#pragma once

#include "common/buffer.h"
#include "common/list.h"

/* It may change the line. */
typedef int line_reader(void *context, char *line, struct error *error);

/* Passes on every line, without the blanks at its end, until one fails; then puts the file and line
 * before the error. */
int text_file_read(const char *path, line_reader *read_line, void *context, struct error *error);
/* The words of a line in a host or rank file, where # starts a comment and blanks around = and
 * before a count mean nothing. */
struct list text_file_fields(const char *line);
/* Adds the words of a command. Quotes and backslashes work as in a shell, # starts a comment, and
 * nothing is expanded. */
int text_file_words(const char *line, struct list *words, struct error *error);
/* The same, and adds a byte to `quoted` for each word: 1 if it had quotes or a backslash. */
int text_file_marked_words(const char *line, struct list *words, struct buffer *quoted,
                           struct error *error);
