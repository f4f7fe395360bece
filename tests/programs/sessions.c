/* Builds a communicator from an MPI session, without MPI_Init. Rank 0 prints its size and the sum
 * of all ranks. */
#include <mpi.h>
#include <stdio.h>

int main(void)
{
#ifdef MPI_SESSION_NULL
    MPI_Session session;
    MPI_Group group;
    MPI_Comm all;
    int rank = 0;
    int size = 0;
    int sum = 0;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "everyone", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    MPI_Comm_rank(all, &rank);
    MPI_Comm_size(all, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, all);
    if (rank == 0)
        printf("size=%d sum=%d\n", size, sum);
    MPI_Comm_free(&all);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    return 0;
#else
    puts("this library has no sessions");
    return 1;
#endif
}
