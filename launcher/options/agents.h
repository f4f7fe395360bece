/* Open MPI's lists of agents, as in "rsh : ssh -x" or "rsh:ssh". */
#pragma once

#include "common/list.h"

/* Cuts the words of `command` down to the first agent that exists, or else to the first. */
void agents_choose(struct list *command, const struct list *environment);
