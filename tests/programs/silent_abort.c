/* Rank 0 logs Open MPI's words for a lost peer. Only then does rank 1 abort, without a word. */
#include <pmix.h>
#include <unistd.h>

enum { OPEN_MPI_UNKNOWN_ERROR = 14 };

int main(void)
{
    pmix_proc_t pair[2];
    if (PMIx_Init(&pair[0], NULL, 0) != PMIX_SUCCESS)
        return 1;
    const pmix_rank_t rank = pair[0].rank;
    pair[1] = pair[0];
    pair[0].rank = 0;
    pair[1].rank = 1;

    pmix_info_t message;
    PMIx_Info_load(&message, PMIX_LOG_STDERR, "*** An error occurred in Socket closed",
                   PMIX_STRING);
    if (rank == 0 && PMIx_Log(&message, 1, NULL, 0) != PMIX_SUCCESS)
        return 1;
    if (PMIx_Fence(pair, 2, NULL, 0) != PMIX_SUCCESS)
        return 1;
    if (rank == 1)
        PMIx_Abort(OPEN_MPI_UNKNOWN_ERROR, "N/A", NULL, 0);
    pause();
    return 1;
}
