/* culprit exit|kill|crash|abort|error|handled: a rank ends so while all ranks exchange messages.
 * It is the first of the second half. "error" is a mistake that the MPI library treats as fatal.
 * "handled" is a crash from which a handler recovers; all ranks then finish. */
#include <mpi.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS_BEFORE_THE_END = 5, EXIT_CODE = 7, ABORT_CODE = 9, MESSAGE_SIZE = 64 * 1024 };

static sigjmp_buf recovery;
static int *volatile nowhere;

static void recover(int signal_number)
{
    siglongjmp(recovery, signal_number);
}

static void end(const char *how)
{
    if (strcmp(how, "exit") == 0)
        exit(EXIT_CODE);
    if (strcmp(how, "handled") == 0)
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover}, NULL);
    if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, ABORT_CODE);
    else if (strcmp(how, "error") == 0)
        MPI_Send(how, -1, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    else if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    else if (sigsetjmp(recovery, 1) == 0)
        *nowhere = 0;
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    char *sent = calloc((size_t)size, MESSAGE_SIZE);
    char *received = calloc((size_t)size, MESSAGE_SIZE);
    for (int round = 0; argc == 2; round++) {
        MPI_Alltoall(sent, MESSAGE_SIZE, MPI_CHAR, received, MESSAGE_SIZE, MPI_CHAR,
                     MPI_COMM_WORLD);
        if (round == ROUNDS_BEFORE_THE_END && rank == (size + 1) / 2)
            end(argv[1]);
        if (round > ROUNDS_BEFORE_THE_END && strcmp(argv[1], "handled") == 0)
            break;
    }
    free(sent);
    free(received);
    return MPI_Finalize();
}
