/* A line on the terminal that counts nodes as they start, if that takes long. */
#ifndef LAUNCHER_CONSOLE_PROGRESS_H
#define LAUNCHER_CONSOLE_PROGRESS_H

#include "launcher/job.h"

void progress_update(const struct job *job);

#endif
