/* What minirun says about its own options. */
#pragma once

#include "launcher/options/options.h"

/* Answers MODE_HELP and MODE_VERSION, on stdout. */
void help_print(const struct options *options);

/* Fills in the error for an unknown option. `name` is `typed` without its dashes. Returns -1. */
int help_refuse_option(const char *typed, const char *name, struct error *error);
