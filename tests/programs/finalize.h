/* For programs that must end well with every library. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Over TCP, MPICH 4.0 hangs in MPI_Finalize, under any launcher, if a rank has closed its own
 * connections before another asks it to help with closing theirs. So every rank gets a connection
 * to each other one, and they meet first, where the library cannot see them. */
static inline void avoid_finalize_hang(int rank, int size)
{
    (void)rank, (void)size;
#if defined MPICH_NUMVERSION && MPICH_NUMVERSION < 40100000
    const char *on_this_node = getenv("MPI_LOCALNRANKS");
    if (!on_this_node || strtol(on_this_node, NULL, 10) == size)
        return;
    for (int step = 1; step < size; step++)
        MPI_Sendrecv_replace(&(int){0}, 1, MPI_INT, (rank + step) % size, 0,
                             (rank + size - step) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const char *descriptor = getenv("PMI_FD");
    const int launcher = descriptor ? (int)strtol(descriptor, NULL, 10) : -1;
    char reply[64];
    if (launcher >= 0 &&
        (dprintf(launcher, "cmd=barrier_in\n") < 0 || read(launcher, reply, sizeof reply) <= 0))
        exit(1);
#endif
}
