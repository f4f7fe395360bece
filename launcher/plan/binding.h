/* Which CPUs each rank gets. */
#ifndef LAUNCHER_PLAN_BINDING_H
#define LAUNCHER_PLAN_BINDING_H

#include "launcher/plan/plan.h"

bool binding_is_wanted(const struct plan *plan);
/* Fills in the `bindings` of a world that has been mapped to hosts whose shapes are known. */
int binding_assign(struct plan *plan, struct placement *placement, struct error *error);
/* A CPU list in the node's own terms, such as "package 1, cores 4-5". Allocated. */
char *binding_describe(const struct shape *shape, const char *cpus);

#endif
