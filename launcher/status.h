/* Answers "what is everybody waiting for?", on stderr, without disturbing the job. */
#ifndef LAUNCHER_STATUS_H
#define LAUNCHER_STATUS_H

#include "launcher/job.h"

void status_show(struct job *job);

#endif
