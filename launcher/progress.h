/* A line on the terminal that counts nodes as they start, if that takes long. */
#pragma once

#include "launcher/state/job.h"

/* Starts zeroed. */
struct progress {
    const struct job *job;
    struct watch *timer;
    bool shown;
};

/* Call when the job's phase has changed. */
void progress_update(struct progress *progress, const struct job *job);
