/* Adds to the report what only the launch host knows: where it has a library that a node lacks,
 * and which libraries differ between it and a node where a rank crashed. */
#ifndef LAUNCHER_REPORT_COMPARE_H
#define LAUNCHER_REPORT_COMPARE_H

#include "launcher/job.h"

void compare_with_launch_host(struct job *job);

#endif
