/* crasher HOW [all]: the last rank, or every rank, fails after MPI_Init. The comments mark lines
 * that the tests expect in a stack. */
#include "finalize.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static

enum { ABORT_CODE = 3, WINDOW_SIZE = 48 << 20, LARGE_MESSAGE = 4 << 20, DEPTH = 16000 };

/* Another value makes another build. */
#ifndef CELL_COUNT
#define CELL_COUNT 4
#endif

static int *volatile nowhere;
static int rank, size;

APART void store_cell(void)
{
    *nowhere = 1; /* store */
}

APART void reject_input(void)
{
    printf("the mesh is %s\n", size > 0 ? "empty" : "");
    MPI_Abort(MPI_COMM_WORLD, ABORT_CODE); /* reject */
    exit(EXIT_FAILURE);
}

/* It shows how far it has come by the files that it makes. */
APART void abort_on_cue(void)
{
    close(creat("waiting", S_IRUSR));
    while (access("cue", F_OK) < 0)
        usleep(1000);
    MPI_Abort(MPI_COMM_WORLD, ABORT_CODE);
    close(creat("went-on", S_IRUSR));
}

// NOLINTNEXTLINE(misc-no-recursion): it is meant to overflow the stack
APART int descend(int depth)
{
    volatile char frame[1024] = {(char)depth};
    return depth < DEPTH ? descend(depth + 1) + frame[0] : 0; /* descend */
}

APART void pass_cells(int room)
{
    static int cells[100];
    if (rank == 0)
        MPI_Send(cells, CELL_COUNT, MPI_INT, size - 1, 0, MPI_COMM_WORLD);
    if (rank == size - 1)
        MPI_Recv(cells, room, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* receive */
}

APART void share_memory(void)
{
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Win window = MPI_WIN_NULL;
    char *memory = NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Win_allocate_shared(WINDOW_SIZE, 1, MPI_INFO_NULL, node, (void *)&memory, &window);
    memset(memory, 1, WINDOW_SIZE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_free(&window);
}

APART void write_past_file(void)
{
    const int fd = open("empty", O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
    *(volatile char *)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0) = 1;
}

APART void pass_large_message(void)
{
    static char message[LARGE_MESSAGE];
    MPI_Bcast(message, LARGE_MESSAGE, MPI_CHAR, 0, MPI_COMM_WORLD);
}

static void fail(const char *how)
{
    if (strcmp(how, "segv") == 0)
        store_cell(); /* fail-segv */
    else if (strcmp(how, "mpi-abort") == 0)
        reject_input(); /* fail-abort */
    else if (strcmp(how, "abort-on-cue") == 0)
        abort_on_cue();
    else if (strcmp(how, "past-file") == 0)
        write_past_file();
    else if (strcmp(how, "recurse") == 0)
        descend(0);
    else if (strcmp(how, "bad-buffer") == 0)
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is meant to be bad
        MPI_Pack((void *)sizeof(int), 1, MPI_INT, &(long){0}, sizeof(long), &(int){0},
                 MPI_COMM_WORLD);
    else if (strcmp(how, "bad-rank") == 0)
        MPI_Send(&rank, 1, MPI_INT, size, 0, MPI_COMM_WORLD); /* send */
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char *how = argc > 1 ? argv[1] : "";
    MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(how, "truncate") == 0)
        pass_cells(1);
    else if (strcmp(how, "cells") == 0)
        pass_cells(CELL_COUNT);
    else if (strcmp(how, "window") == 0)
        share_memory();
    else if (strcmp(how, "large") == 0)
        pass_large_message();
    else if (rank == size - 1 || argc > 2)
        fail(how);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("done with %d ranks\n", size);
    avoid_finalize_hang(rank, size);
    return MPI_Finalize();
}
