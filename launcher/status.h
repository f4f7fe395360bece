/* Answers "what is everybody waiting for?", on stderr, without disturbing the job. */
#pragma once

#include "launcher/state/job.h"

void status_show(struct job *job);
