/* --help and --version, on stdout. */
#ifndef LAUNCHER_OPTIONS_HELP_H
#define LAUNCHER_OPTIONS_HELP_H

#include "launcher/options/options.h"

/* Answers MODE_HELP and MODE_VERSION. */
void help_print(const struct options *options);

#endif
