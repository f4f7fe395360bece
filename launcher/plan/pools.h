/* The plan's pools of slots, from all the hosts that the user and the batch system name. */
#pragma once

#include "launcher/plan/plan.h"

/* Fills in the plan's hosts, pools and rank file. */
int pools_gather(struct plan *plan, const struct list *environment, struct error *error);
void pools_clear(struct plan *plan);
