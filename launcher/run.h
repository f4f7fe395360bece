/* The driver: takes a planned job through its phases. */
#pragma once

#include "launcher/check/check.h"

/* Gives the job its console, and from now on acts on signals and on the time limit. So after this,
 * nothing may block but the loop. */
void run_begin(struct job *job);
/* Returns when nothing of the job is left. Fails only before anything has started. With --check,
 * it stores what was found in *check. */
int run_job(struct job *job, struct check **check, struct error *error);
