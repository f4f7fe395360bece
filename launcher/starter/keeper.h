/* What every starter needs in order to run a keeper. */
#pragma once

#include "launcher/state/node.h"

/* Where it is on other nodes. Allocated. */
char *keeper_path(const struct job *job);
/* The node's own bootstrap, which borrows everything from the job. */
struct bootstrap keeper_bootstrap(const struct node *node);
/* The same, packed as one counted block. */
struct buffer keeper_pack_bootstrap(const struct bootstrap *bootstrap);
/* The launcher's environment without its loader variables, which might break ssh or srun. */
struct list keeper_starter_environment(const struct job *job);
/* Was the node reached, and did only minirun's own programs fail there? */
bool keeper_is_lacking(const struct node *node, const struct finding *reason);
