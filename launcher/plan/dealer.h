/* Dealing ranks to the hosts of a pool, as a policy says. */
#ifndef LAUNCHER_PLAN_DEALER_H
#define LAUNCHER_PLAN_DEALER_H

#include "launcher/plan/plan.h"

struct dealer {
    struct plan *plan;
    const struct policy *policy;
    struct host_notes *notes; /* for each host */
    bool has_warned;          /* of more ranks than slots */
    struct error *error;
};

struct dealer dealer_create(struct plan *plan, const struct policy *policy, struct error *error);
void dealer_clear(struct dealer *dealer);

/* How many ranks the pool takes without oversubscribing. */
uint64_t dealer_count_slots(struct dealer *dealer, const struct pool *pool);
/* Fills in `node_of` for `wanted` ranks, and counts them in their hosts' `ranks`. */
int dealer_deal(struct dealer *dealer, const struct pool *pool, uint32_t *node_of, uint32_t wanted);
/* --rank-by: changes which of these ranks a host gets, but not how many. */
void dealer_renumber(struct dealer *dealer, uint32_t *node_of, uint32_t count);
/* How many more ranks the host takes, however oversubscribed. */
uint32_t dealer_room_on(const struct host *host);

#endif
