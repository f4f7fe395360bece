/* BIND_TO_OBJECT and BIND_TO_DEPTH, in which minirun chooses each rank's CPUs. */
#pragma once

#include "launcher/options/policy.h"

enum bind_result {
    BOUND_APART,
    BOUND_SHARED, /* there are too few CPUs to keep the ranks apart */
    BOUND_FAILED, /* the node lacks what the policy asks for */
};

/* How many ranks the node holds before two must share a CPU. */
uint32_t bind_objects_capacity(const struct policy *policy, const struct topology *topology);
/* Adds a CPU list such as "0-3,8" for each of `count` ranks. */
enum bind_result bind_objects(const struct policy *policy, const struct topology *topology,
                              uint32_t count, struct list *bindings, struct error *error);
