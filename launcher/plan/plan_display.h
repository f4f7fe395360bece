/* A plan in words, for --display-allocation, --display-map, --report-bindings and --dry-run. */
#ifndef LAUNCHER_PLAN_PLAN_DISPLAY_H
#define LAUNCHER_PLAN_PLAN_DISPLAY_H

#include "launcher/plan/plan.h"

/* Adds the parts that `displays` selects. */
void plan_describe(struct buffer *out, const struct plan *plan, const struct placement *placement,
                   unsigned displays);

#endif
