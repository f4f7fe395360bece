/* Adds to the report what only the launch host knows: where it has a library that a node lacks,
 * and which libraries differ between it and a node where a rank crashed. */
#pragma once

#include "launcher/state/job.h"

void compare_with_launch_host(struct job *job);
