/* Which CPUs each of one node's ranks gets. */
#ifndef LAUNCHER_PLAN_BINDING_H
#define LAUNCHER_PLAN_BINDING_H

#include "launcher/plan/policy.h"
#include "launcher/plan/rank_file.h"

/* How many ranks the node holds before two must share a CPU. */
uint32_t binding_capacity(const struct policy *policy, const struct shape *shape);
/* Adds a CPU list such as "0-3,8" for each of `count` ranks. Returns 1 if there are too few CPUs
 * to keep them apart, 0 if not, and -1 if the node lacks what the policy asks for. */
int binding_assign(const struct policy *policy, const struct shape *shape, uint32_t count,
                   struct list *bindings, struct error *error);
/* Adds the CPU list for one line of a rank file. */
int binding_pin(const struct policy *policy, const struct shape *shape, const struct pin *pin,
                struct list *bindings, struct error *error);
/* A CPU list in the node's own terms, such as "package 1, cores 4-5". Allocated. */
char *binding_describe(const struct shape *shape, const char *cpus);

#endif
