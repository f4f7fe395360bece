/* Each rank says where it runs, and rank 0 adds up everybody's number.
 *
 *     mpicc -o hello hello.c && minirun -np 64 ./hello */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    int sum = 0;
    int length = 0;
    char host[MPI_MAX_PROCESSOR_NAME];

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(host, &length);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("Hello from rank 0 of %d on %s. The ranks add up to %d.\n", size, host, sum);
    MPI_Finalize();
    return 0;
}
