/* respawner COUNT COMMAND: spawns one copy of itself COUNT times in turn, then runs the command. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    MPI_Comm other;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        MPI_Comm_disconnect(&other);
        return MPI_Finalize();
    }
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other,
                       MPI_ERRCODES_IGNORE);
        MPI_Comm_disconnect(&other);
    }
    const int status = system(argv[2]); // NOLINT(cert-env33-c): the test gives it
    MPI_Finalize();
    return status != 0;
}
