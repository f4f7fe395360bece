/* Finds out whether the network is why a job hangs or has failed. It adds only warnings, so it
 * never changes how the job ends. A process has one job. */
#pragma once

#include "launcher/state/job.h"

/* A daemon has seen a sign that one of its ranks cannot talk. */
void network_watch_suspect(struct job *job);
/* Call when the job is ending. Probes, once, if the way in which it ends calls for that. Returns
 * whether the nodes may now finish; if not, it advances the job within PROBE_ROUND_TIMEOUT. */
bool network_watch_explain(struct job *job);
