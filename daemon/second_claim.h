/* Warns when two processes are the same rank at once, as when a rank runs an MPI tool. The tool
 * inherits the rank's variables, and then waits in MPI_Init for peers that have long left it. */
#pragma once

#include "daemon/daemon.h"

/* Call before a rank is marked as joined. */
void second_claim_check(struct rank *rank);
