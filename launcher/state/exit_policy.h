/* Decides which ranks' ends are failures, and which failures end the job.
 *
 * A failure enters the report the moment it is known. The daemon's diagnosis replaces its wording
 * later. launcher/report/blame.h decides which of several failures was the cause. */
#pragma once

#include "launcher/state/rank_table.h"

/* Someone now waits for all ranks of the world, so one that exits before MPI_Init is a failure. */
void exit_policy_expect_all(struct rank_table *table);
void exit_policy_aborted(struct rank *rank, const struct message_aborted *aborted);
void exit_policy_exited(struct rank *rank, const struct message_exited *exited);
/* Takes what it keeps out of the message. */
void exit_policy_diagnosed(struct rank *rank, struct message_diagnosis *found);

/* Gives up on the nodes whose ranks have outlasted SIGKILL. */
void exit_policy_fail_survivors(struct job *job);
/* Warns if an MPI program's ranks never met each other. */
void exit_policy_warn_of_singletons(struct job *job);
