/* Refuses a job that is too large for one of the launcher's limits, before any node starts. Later,
 * the same limit would look like a fault of some node. */
#pragma once

#include "launcher/state/job.h"

int capacity_check(const struct job *job, struct error *error);
