/* Reads the cause of a failed login from what ssh and the login shell said. */
#pragma once

#include "launcher/state/node.h"

#define SSH_ERRORS_OLD_GLIBC_ADVICE                                                                \
    "build minirun on the oldest node, or use its archive, which needs only glibc 2.28"

struct finding *ssh_errors_explain(const struct node *node, int wait_status);
/* Do ssh's words name a cause that another attempt would meet again? */
bool ssh_errors_is_lasting(const char *said);
/* Do they fit a node that is still coming up? */
bool ssh_errors_host_is_absent(const char *said);
