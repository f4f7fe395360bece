/* Finds the nodes whose link to the launcher has under a tenth of the others' bandwidth. */
#pragma once

#include "launcher/check/node_check.h"

/* Call once all links are measured. Returns false while one is being measured again. */
bool bandwidth_confirm(struct node_check *checks, uint32_t count);
void bandwidth_warn(struct node_check *checks, uint32_t count);
