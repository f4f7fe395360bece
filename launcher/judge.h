/* Decides which ranks' ends are failures, and which failures end the job.
 *
 * A failure enters the report the moment it is known, so that the first one sets the exit status.
 * The daemon's diagnosis replaces its wording later. */
#ifndef LAUNCHER_JUDGE_H
#define LAUNCHER_JUDGE_H

#include "launcher/roster.h"

void judge_joined(struct node *node, struct message *message);
void judge_aborted(struct node *node, struct message *message);
void judge_exited(struct node *node, struct message *message);
void judge_diagnosis(struct node *node, struct message *message);

/* Gives up on the nodes whose ranks have outlasted SIGKILL. */
void judge_survivors(struct job *job);
/* Warns if an MPI program's ranks never met each other. */
void judge_singletons(struct job *job);

#endif
