/* Outlives the last rank, with Open MPI 5's fault tolerance. The first rank prints what it finds.
 *
 *   survivor HOW STATUS
 *
 * The last rank ends as HOW says: `kill`, `exit`, or `wait` for someone else to end it. With
 * `fatal` it is killed and the others keep the default error handler. They exit with STATUS. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#ifdef MPIX_ERR_PROC_FAILED
static void die(const char *how)
{
    if (strcmp(how, "exit") == 0)
        exit(7);
    if (strcmp(how, "wait") != 0)
        raise(SIGKILL);
    puts("waiting");
    fflush(stdout);
    pause();
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "fatal") != 0)
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1)
        die(argv[1]);
    int kind = 0;
    MPI_Error_class(MPI_Recv(&kind, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                    &kind);
    MPI_Comm survivors;
    MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors);
    int told = kind == MPIX_ERR_PROC_FAILED;
    MPI_Allreduce(MPI_IN_PLACE, &told, 1, MPI_INT, MPI_SUM, survivors);
    MPI_Comm_size(survivors, &size);
    if (rank == 0)
        printf("%d of %d survivors were told\n", told, size);
    MPI_Finalize();
    return (int)strtol(argv[2], NULL, 10);
}
#else
int main(void)
{
    puts("this library has no fault tolerance");
    return 1;
}
#endif
