/* BIND_TO_OBJECT and BIND_TO_DEPTH, in which minirun chooses each rank's CPUs. */
#ifndef LAUNCHER_PLAN_SEATING_H
#define LAUNCHER_PLAN_SEATING_H

#include "launcher/plan/policy.h"

enum seating {
    SEATING_APART,
    SEATING_SHARED, /* there are too few CPUs to keep the ranks apart */
    SEATING_FAILED, /* the node lacks what the policy asks for */
};

/* How many ranks the node holds before two must share a CPU. */
uint32_t seating_capacity(const struct policy *policy, const struct shape *shape);
/* Adds a CPU list such as "0-3,8" for each of `count` ranks. */
enum seating seating_bind(const struct policy *policy, const struct shape *shape, uint32_t count,
                          struct list *bindings, struct error *error);

#endif
