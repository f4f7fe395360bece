/* Takes hosts out of a plan's pools. */
#pragma once

#include "launcher/plan/plan.h"

/* For --nolocal and --exclude. */
int leave_out_unwanted(struct plan *plan, struct error *error);
/* For hosts that do not work. Fails if the ranks that were asked for no longer have their slots. */
int leave_out_bad(struct plan *plan, const bool *is_bad, struct error *error);
