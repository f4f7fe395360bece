/* The values of other launchers that minirun's options do not take. */
#pragma once

#include "common/error.h"

/* The option with these `names` has refused `value`. If another launcher would take it, adds the
 * reason and what to use to the error. Returns -1. */
int peer_values_advise(const char *names, const char *value, struct error *error);
