/* After a job on several nodes has failed: do they all have the same builds of the program and its
 * libraries? The node with a stale file is often not the one that fails first. */
#pragma once

#include "launcher/state/job.h"

/* Asks the nodes, if the job has failed. A daemon answers before it is done. */
void builds_ask(struct job *job);
/* Adds a warning for each node that differs from most. */
void builds_report(struct job *job);
