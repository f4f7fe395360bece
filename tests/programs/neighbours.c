/* Each rank checks that MPI puts just those ranks on its node that have its host name. */
#include "finalize.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RANKS = 64, NAME_SIZE = 64 };

int main(void)
{
    static char names[MOST_RANKS][NAME_SIZE];
    char own[NAME_SIZE] = "";
    int rank = 0;
    int size = 0;
    int sharing = 0;
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    gethostname(own, sizeof own - 1);
    MPI_Allgather(own, NAME_SIZE, MPI_CHAR, names, NAME_SIZE, MPI_CHAR, MPI_COMM_WORLD);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &sharing);
    int neighbours[MOST_RANKS];
    MPI_Allgather(&rank, 1, MPI_INT, neighbours, 1, MPI_INT, node);
    int faults = sharing;
    for (int i = 0; i < size; i++)
        faults -= strcmp(names[i], own) == 0;
    for (int i = 0; i < sharing; i++)
        faults += strcmp(names[neighbours[i]], own) != 0;
    printf("%s\n", faults == 0 ? "right" : "wrong");
    fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
    avoid_finalize_hang(rank, size);
    return MPI_Finalize();
}
