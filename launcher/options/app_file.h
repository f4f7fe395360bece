/* The files of --app and -configfile, which hold one program with its options on each line. */
#ifndef LAUNCHER_OPTIONS_APP_FILE_H
#define LAUNCHER_OPTIONS_APP_FILE_H

#include "common/list.h"

typedef int command_reader(void *context, char *const *words, struct error *error);

/* Passes on the words of each line that has any. A backslash at its end continues a line. */
int app_file_read(const char *path, command_reader *read_command, void *context,
                  struct error *error);

#endif
