/* Shows what an MPI library believes about its launch, or fails in a chosen way.
 *
 *   probe                      rank 0 prints the size and the sum of all ranks
 *   probe node                 each rank prints how many ranks share its node
 *   probe bulk                 each rank first sends 1 MiB to the next
 *   probe hold                 each rank prints a line, then sleeps
 *   probe MISHAP RANK          that rank does as MISHAP says while the others wait for it */
#include "finalize.h"

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_neighbours(int rank)
{
    MPI_Comm node;
    int neighbours = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    printf("%d:%d\n", rank, neighbours);
    MPI_Comm_free(&node);
}

static void pass_bulk(int rank, int size)
{
    static char bulk[1024 * 1024];
    MPI_Sendrecv_replace(bulk, sizeof bulk, MPI_BYTE, (rank + 1) % size, 0,
                         (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void misbehave(const char *mishap)
{
    if (strcmp(mishap, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 42);
    if (strcmp(mishap, "abort-256") == 0)
        MPI_Abort(MPI_COMM_WORLD, 256);
    if (strcmp(mishap, "segfault") == 0)
        raise(SIGSEGV);
    if (strcmp(mishap, "exit-0") == 0)
        _exit(0);
    if (strcmp(mishap, "exit-7") == 0)
        _exit(7);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    const int culprit = argc > 2 ? (int)strtol(argv[2], NULL, 10) : -1;
    int rank = 0;
    int size = 0;
    int sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == culprit)
        misbehave(mode);
    if (strcmp(mode, "bulk") == 0)
        pass_bulk(rank, size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (strcmp(mode, "node") == 0) {
        print_neighbours(rank);
    } else if (strcmp(mode, "hold") == 0) {
        printf("rank %d holds\n", rank);
        fflush(stdout);
        for (;;)
            pause();
    } else if (rank == 0) {
        printf("size=%d sum=%d\n", size, sum);
    }
    avoid_finalize_hang(rank, size);
    MPI_Finalize();
    return rank == culprit && strcmp(mode, "fail-after-finalize") == 0 ? 5 : 0;
}
