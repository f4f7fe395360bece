/* Which CPUs each rank gets. */
#pragma once

#include "launcher/plan/plan.h"

bool binding_is_wanted(const struct plan *plan);
/* Fills in the `bindings` of a world that is mapped to hosts with known topologies. */
int binding_assign(struct plan *plan, struct placement *placement, struct error *error);
/* A CPU list in the node's own terms, such as "package 1, cores 4-5". Allocated. */
char *binding_describe(const struct topology *topology, const char *cpus);
