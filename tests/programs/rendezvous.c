/* Rank 0 publishes a name, which rank 1 looks up before, while and after it is published.
 *
 *   rendezvous           the name stands for a fixed text
 *   rendezvous connect   it stands for a port, on which the two then meet twice */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define SERVICE "ocean"

static void look_up(const char *when, const char *expected, char port[MPI_MAX_PORT_NAME])
{
    const int found = MPI_Lookup_name(SERVICE, MPI_INFO_NULL, port) == MPI_SUCCESS;
    printf("%s: %s\n", when, !found ? "absent" : strcmp(port, expected) == 0 ? "found" : port);
}

static void meet(int rank, const char *port, int round)
{
    MPI_Comm other;
    int mine = 100 * round + rank;
    int theirs = 0;
    if (rank == 0)
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
    else
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
    MPI_Sendrecv(&mine, 1, MPI_INT, 0, 0, &theirs, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
    if (rank == 1)
        printf("received %d\n", theirs);
    MPI_Comm_disconnect(&other);
}

int main(int argc, char **argv)
{
    const int connects = argc > 1;
    int rank = 0;
    char port[MPI_MAX_PORT_NAME] = "tag#0$a-port$";
    char found[MPI_MAX_PORT_NAME] = "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 && connects)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    if (rank == 1)
        look_up("before", port, found);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Publish_name(SERVICE, MPI_INFO_NULL, port);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        look_up("published", port, found);
    for (int round = 1; connects && round <= 2; round++)
        meet(rank, rank == 0 ? port : found, round);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Unpublish_name(SERVICE, MPI_INFO_NULL, port);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        look_up("after", port, found);
    MPI_Finalize();
    return 0;
}
