/* Forgets the spawned worlds that have ended, so that a job can spawn without limit. */
#pragma once

#include "launcher/state/job.h"

void world_retire_advance(struct job *job);
