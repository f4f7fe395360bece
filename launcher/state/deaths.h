/* Deaths of ranks and nodes in a job that is meant to outlive them. */
#pragma once

#include "launcher/state/rank_table.h"

/* Does --with-ft let the job go on without a rank or node that has joined it? */
bool deaths_are_survivable(const struct job *job);
/* Tells the other ranks, if the user has asked for that. `status` is as a shell gives it. */
void deaths_announce(const struct rank *rank, int status);
/* The same for all that the node still runs. */
void deaths_announce_node(const struct node *node);

/* The failure becomes a warning if the job outlives it. Survivors that abort at the news have not,
 * and then the death is what the user needs to hear of. */
void deaths_await_survival(struct job *job, struct report_entry *failure);
/* A rank has come through MPI_Finalize. */
void deaths_note_survivor(struct job *job);
