/* Creates the console, the input, the trace and wire-up, and joins them to the job. */
#pragma once

#include "launcher/world_spawn.h"

/* The console comes first: even a job that is refused needs it. */
void parts_create_console(struct job *job);
void parts_create(struct job *job, struct world_spawn *world_spawn, struct watch *advance);
