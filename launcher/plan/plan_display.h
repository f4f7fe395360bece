/* A plan in words, for --display-allocation, --display-map, --report-bindings and --dry-run. */
#pragma once

#include "launcher/plan/plan.h"

/* Adds the parts that `displays` selects. */
void plan_describe(struct buffer *out, const struct plan *plan, const struct placement *placement,
                   unsigned displays);
