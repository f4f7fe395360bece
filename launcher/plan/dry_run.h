/* --dry-run: prints the plan on stdout and contacts nobody. */
#ifndef LAUNCHER_PLAN_DRY_RUN_H
#define LAUNCHER_PLAN_DRY_RUN_H

#include "launcher/job.h"

int dry_run_print(struct job *job, struct error *error);

#endif
