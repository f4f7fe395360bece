/* Initialises MPI, as Python does on importing mpi4py, and then runs its argument in a shell. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const int status = system(argv[1]); /* NOLINT(cert-env33-c): that is what users do */
    MPI_Finalize();
    return status != 0;
}
