/* Settings of a node that make a correct program fail: its stack limit, its /dev/shm, and a refusal
 * of process_vm_readv. Each is named only on evidence. `said` is the end of a rank's stderr. */
#pragma once

#include "daemon/daemon.h"
#include "stacks/tracer.h"

/* Call the moment that a rank fails: the room in /dev/shm comes back as ranks die. */
void node_causes_look(void);
/* Adds what it has found to the description of a rank's end. `status` is that of the process that
 * failed, which may be a child of the rank's. */
void node_causes_explain(const struct rank *rank, const char *said, int status,
                         struct overflow overflow, struct finding *failure);
/* For a rank that has not failed: Open MPI 4 complains of a refused copy, and goes on. */
void node_causes_warn(const struct rank *rank);
