/* stuck MODE [ARGUMENT]: an MPI program whose last rank does not join the others' sum.
 *
 *   deadlock      it waits for a message that nobody sends
 *   thread        the same, on a second thread
 *   finalize      it goes straight to MPI_Finalize
 *   late FILE     it joins once the file exists
 *   tool COMMAND  it first runs the command with system()
 *   fine          it joins at once
 *
 * Each rank makes the file ready.RANK just before it may get stuck. Tests find a call's line by
 * the comment on it. */
#include "finalize.h"

#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank;

static void say_ready(void)
{
    char name[32];
    snprintf(name, sizeof name, "ready.%d", rank);
    FILE *file = fopen(name, "w");
    if (file)
        fclose(file);
}

static void *await_message(void *unused)
{
    int value = 0;
    say_ready();
    MPI_Recv(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* receive */
    return unused;
}

static int count_ranks(void)
{
    int one = 1;
    int sum = 0;
    say_ready();
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* sum */
    return sum;
}

static void go_astray(const char *mode, const char *argument)
{
    pthread_t thread;
    if (strcmp(mode, "deadlock") == 0)
        await_message(NULL); /* stray */
    if (strcmp(mode, "thread") == 0 && pthread_create(&thread, NULL, await_message, NULL) == 0)
        pthread_join(thread, NULL);
    if (strcmp(mode, "tool") == 0 && system(argument) != 0)
        puts("the tool failed");
    say_ready();
    if (strcmp(mode, "finalize") == 0)
        exit(MPI_Finalize()); /* leave */
    while (strcmp(mode, "late") == 0 && access(argument, F_OK) < 0)
        usleep(50 * 1000);
}

int main(int argc, char **argv)
{
    int size = 0;
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == size - 1)
        go_astray(argv[1], argv[2]);
    const int count = count_ranks();
    if (rank == 0)
        printf("%d ranks\n", count);
    avoid_finalize_hang(rank, size);
    return MPI_Finalize();
}
