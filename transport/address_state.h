/* What getifaddrs does not tell: which of this host's addresses cannot be relied on. */
#pragma once

#include "common/list.h"

/* Adds those that cannot be used yet to `tentative`, and those that are deprecated or about to
 * expire to `expiring`. If the kernel does not say, it adds none. */
void address_state_list(struct list *tentative, struct list *expiring);
