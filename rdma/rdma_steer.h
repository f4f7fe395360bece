/* Keeps MPI libraries away from verbs libraries that are proven to crash or not to load. Every
 * rank is steered or none is, because both ends of a connection must choose alike. */
#pragma once

#include "common/finding.h"

/* The variable with which the user has chosen the ranks' transport, or NULL. */
const char *rdma_steer_choice_for_ranks(const struct list *environment);
/* The same for one that gives the daemons other verbs libraries than the ranks have. */
const char *rdma_steer_choice_for_daemons(const struct list *environment);

void rdma_steer_add_variables(struct list *environment);
/* The warning for a node with that fault. `choice` is what kept us from steering, or NULL. */
struct finding *rdma_steer_warning(const struct finding *fault, const char *choice);
