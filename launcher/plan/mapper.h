/* Mapping ranks to the hosts of a pool, as a policy says. */
#pragma once

#include "launcher/plan/plan.h"

struct mapper {
    struct plan *plan;
    const struct policy *policy;
    struct host_scratch *scratch; /* for each host */
    bool has_warned;              /* of more ranks than slots */
    struct error *error;
};

struct mapper mapper_create(struct plan *plan, const struct policy *policy, struct error *error);
void mapper_clear(struct mapper *mapper);

/* How many ranks the pool takes without oversubscribing. */
uint64_t mapper_count_slots(struct mapper *mapper, const struct pool *pool);
/* Fills in `node_of` for `wanted` ranks, and counts them in their hosts' `ranks`. */
int mapper_assign(struct mapper *mapper, const struct pool *pool, uint32_t *node_of,
                  uint32_t wanted);
/* --rank-by: changes which of these ranks a host gets, but not how many. */
void mapper_renumber(struct mapper *mapper, uint32_t *node_of, uint32_t count);
/* How many more ranks the host takes, however oversubscribed. */
uint32_t mapper_room_on(const struct host *host);
