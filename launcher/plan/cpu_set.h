/* --cpu-set: the part of a node that a job is to use. */
#pragma once

#include "launcher/options/policy.h"

/* Makes `part` a topology of just the policy's CPU set. The caller frees its `cpus`. */
int cpu_set_select(const struct policy *policy, const struct topology *whole, struct topology *part,
                   struct error *error);
