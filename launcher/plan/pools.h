/* The plan's pools of slots, from all the hosts that the user and the batch system name. */
#ifndef LAUNCHER_PLAN_POOLS_H
#define LAUNCHER_PLAN_POOLS_H

#include "launcher/plan/plan.h"

/* Fills in the plan's hosts, pools and rank file. */
int pools_gather(struct plan *plan, const struct list *environment, struct error *error);
/* A pool for a list such as "n1,n2:4", whose hosts must all be the plan's already. */
int pools_pick(const struct plan *plan, const char *text, struct pool *pool, struct error *error);
void pools_clear(struct plan *plan);

#endif
