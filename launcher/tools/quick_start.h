/* --quick-start: where no node has a fabric, spares the MPI library its search for one. */
#pragma once

#include "launcher/state/node.h"

/* Call once the nodes are ready. Returns the defaults for the ranks, which may be none. */
struct list quick_start_choose_settings(const struct job *job);
