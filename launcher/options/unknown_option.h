/* What to say of an option that is not in the table. */
#ifndef LAUNCHER_OPTIONS_UNKNOWN_OPTION_H
#define LAUNCHER_OPTIONS_UNKNOWN_OPTION_H

#include "common/error.h"

/* `name` is what was typed, without its dashes. Returns -1. */
int unknown_option_refuse(const char *typed, const char *name, struct error *error);
/* Why an option of another launcher is not offered, or NULL. */
const char *unknown_option_reason(const char *name);

#endif
