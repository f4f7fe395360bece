/* --skip-bad-nodes: finds the nodes on which the job could not start, and leaves them out. */
#pragma once

#include "launcher/state/job.h"

struct skip;

struct skip *skip_create(struct job *job);
/* Call whenever anything has happened, once no node is starting. Returns whether it has decided.
 * Where too few nodes work, the job is doomed by then. */
bool skip_advance(struct skip *skip);
