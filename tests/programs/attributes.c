/* Each rank prints what its MPI library says of the program that it is part of:
 *
 *   RANK APPNUM UNIVERSE_SIZE COMMAND MAXPROCS       with - for whatever is not set */
#include "finalize.h"

#include <mpi.h>
#include <stdio.h>

static void print_attribute(int key)
{
    int *value = NULL;
    int is_set = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &is_set);
    if (is_set)
        printf(" %d", *value);
    else
        printf(" -");
}

static void print_info(const char *key)
{
    char value[MPI_MAX_INFO_VAL + 1] = "";
    int is_set = 0;
    MPI_Info_get(MPI_INFO_ENV, key, MPI_MAX_INFO_VAL, value, &is_set);
    printf(" %s", is_set ? value : "-");
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%d", rank);
    print_attribute(MPI_APPNUM);
    print_attribute(MPI_UNIVERSE_SIZE);
    print_info("command");
    print_info("maxprocs");
    printf("\n");
    avoid_finalize_hang(rank, size);
    MPI_Finalize();
    return 0;
}
