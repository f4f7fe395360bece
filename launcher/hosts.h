/* The plan's hosts and pools: from all the names that the user and the batch system give, to one
 * record for each machine. */
#ifndef LAUNCHER_HOSTS_H
#define LAUNCHER_HOSTS_H

#include "launcher/plan.h"

/* Fills in the plan's hosts, pools and rank file. */
int hosts_gather(struct plan *plan, const struct list *environment, struct error *error);
/* A pool for a list such as "n1,n2:4", whose hosts must all be the plan's already. */
int hosts_pick(const struct plan *plan, const char *text, struct pool *pool, struct error *error);
void hosts_clear(struct plan *plan);

#endif
