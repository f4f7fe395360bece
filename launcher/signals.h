/* What the launcher does when it is signalled. */
#pragma once

#include "launcher/state/job.h"

/* For the time before the loop runs. A write that fails gives an error, and no signal. */
void signals_prepare(void);
void signals_watch(struct job *job);
