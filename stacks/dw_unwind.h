/* From a sample to the calls that are on the rank's stack. */
#pragma once

#include "stacks/dw_calls.h"
#include "stacks/sample.h"

/* Of the first thread that is in an MPI call, or else of the sample's first. They are trimmed. */
struct calls unwind_sample(const struct sample *sample, int memory_fd);
