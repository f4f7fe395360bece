/* The files of --app and -configfile, which hold one program with its options on each line. */
#pragma once

#include "common/list.h"

/* `quoted` has a byte for each word, which is 0 unless the word was quoted. */
typedef int command_reader(void *context, char *const *words, const char *quoted,
                           struct error *error);

/* Passes on the words of each line that has any. A backslash at its end continues a line, as in a
 * shell. */
int app_file_read(const char *path, command_reader *read_command, void *context,
                  struct error *error);
