/* The variables that belong to the launching user's account, and not to another's. */
#pragma once

#include "launcher/options/options.h"

/* Their names, separated by spaces, without those that an option sets. Allocated. */
char *login_variables_personal(const struct options *options);
/* The launching user's name, or "" if it has none. Looked up once. */
const char *login_variables_user(const struct list *environment);
