/* Where is a job stuck? This folder takes the ranks' stacks when a time limit is up or the user
 * asks, and notices the hangs that have a known cause. A healthy job is never traced. */
#pragma once

#include "launcher/state/job.h"

/* It lives as long as the process. */
struct hang *hang_create(struct job *job);

/* Prints the stacks, and the job goes on. */
void hang_show_stacks(struct hang *hang);
/* Takes them for the report of a job that is about to be interrupted. `hang` is NULL if the job has
 * not been set up yet. */
void hang_take_last_stacks(struct hang *hang);
/* While it is, the ranks must be left as they are. */
bool hang_is_taking_last_stacks(const struct hang *hang);

/* Starts --output-timeout anew: the ranks have started, or have printed. */
void hang_note_activity(struct hang *hang);
void hang_note_traceback(struct hang *hang, const struct message_traceback *traceback);
void hang_note_joined(struct hang *hang, const struct message_joined *joined);
