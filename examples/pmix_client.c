/* What Open MPI does inside MPI_Init: each rank publishes a value, all meet in a fence, and each
 * reads its neighbour's value. With the argument "direct" the fence carries no data, so the value
 * is fetched from the neighbour's node when it is asked for.
 *
 *     cc -o pmix_client pmix_client.c $(pkg-config --cflags --libs pmix)
 *     minirun -np 4 ./pmix_client */
#include <pmix.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void check(const char *call, pmix_status_t status)
{
    if (status != PMIX_SUCCESS) {
        fprintf(stderr, "%s: %s\n", call, PMIx_Error_string(status));
        exit(1);
    }
}

int main(int argc, char **argv)
{
    pmix_proc_t self;
    check("PMIx_Init", PMIx_Init(&self, NULL, 0));

    pmix_proc_t other = self;
    pmix_value_t *size = NULL;
    other.rank = PMIX_RANK_WILDCARD;
    check("PMIx_Get", PMIx_Get(&other, PMIX_JOB_SIZE, NULL, 0, &size));

    char host[256] = "";
    gethostname(host, sizeof host - 1);
    pmix_value_t own = {.type = PMIX_STRING, .data.string = host};
    check("PMIx_Put", PMIx_Put(PMIX_GLOBAL, "example.host", &own));
    check("PMIx_Commit", PMIx_Commit());

    const bool collect = argc < 2 || strcmp(argv[1], "direct") != 0;
    pmix_info_t option = {.key = PMIX_COLLECT_DATA, .value = {PMIX_BOOL, .data.flag = collect}};
    check("PMIx_Fence", PMIx_Fence(NULL, 0, &option, 1));

    pmix_value_t *theirs = NULL;
    other.rank = (self.rank + 1) % size->data.uint32;
    check("PMIx_Get", PMIx_Get(&other, "example.host", NULL, 0, &theirs));
    printf("rank %u: rank %u is on %s\n", self.rank, other.rank, theirs->data.string);

    check("PMIx_Fence", PMIx_Fence(NULL, 0, NULL, 0));
    check("PMIx_Finalize", PMIx_Finalize(NULL, 0));
    return 0;
}
