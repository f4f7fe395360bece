/* Two ranks time a round trip of 8 bytes, one of 1 MiB, and an allreduce of 8 bytes. Rank 0 prints
 * the median batch of each, in microseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 21, LARGE = 1024 * 1024 };

static char bytes[LARGE];

static void round_trip(int rank, int size)
{
    if (rank == 0)
        MPI_Send(bytes, size, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(bytes, size, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(bytes, size, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
}

static void allreduce(int rank, int size)
{
    (void)size;
    double value = rank;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static int by_value(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

static double measure(void (*operation)(int rank, int size), int rank, int size, int repeats)
{
    double times[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        const double began = MPI_Wtime();
        for (int i = 0; i < repeats; i++)
            operation(rank, size);
        times[batch] = (MPI_Wtime() - began) / repeats * 1e6;
    }
    qsort(times, BATCHES, sizeof *times, by_value);
    return times[BATCHES / 2];
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const double latency = measure(round_trip, rank, 8, 2000);
    const double large = measure(round_trip, rank, LARGE, 10);
    const double reduction = measure(allreduce, rank, 8, 2000);
    if (rank == 0)
        printf("%.3f %.1f %.3f\n", latency, large, reduction);
    return MPI_Finalize();
}
