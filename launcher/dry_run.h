/* --dry-run: the plan as text. It contacts nobody. */
#pragma once

#include "launcher/state/job.h"

/* Stores an allocated text. */
int dry_run_describe(struct job *job, char **text, struct error *error);
