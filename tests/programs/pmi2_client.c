/* Speaks PMI-2 through Slurm's libpmi2. Each rank prints one line:
 *
 *   RANK/SIZE APPNUM UNIVERSE MAPPING a;b=HOST-OF-NEXT-RANK FIRST-RANK-ON-ITS-NODE
 *
 * Given an argument, the last rank aborts with it as the message. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void check(int result, const char *call)
{
    if (result == PMI2_SUCCESS)
        return;
    fprintf(stderr, "%s failed with %d\n", call, result);
    exit(1);
}

static void print_job_attribute(const char *name)
{
    char value[PMI2_MAX_VALLEN] = "";
    int found = 0;
    check(PMI2_Info_GetJobAttr(name, value, sizeof value, &found), "PMI2_Info_GetJobAttr");
    printf(" %s", found ? value : "-");
}

/* The semicolons have to be escaped on the wire. */
static void print_next_host(int rank, int size)
{
    char host[64] = "";
    char job[256] = "";
    char key[PMI2_MAX_KEYLEN];
    char value[PMI2_MAX_VALLEN];
    int length = 0;
    gethostname(host, sizeof host - 1);
    snprintf(key, sizeof key, "host-%d", rank);
    snprintf(value, sizeof value, "a;b=%s", host);
    check(PMI2_KVS_Put(key, value), "PMI2_KVS_Put");
    check(PMI2_KVS_Fence(), "PMI2_KVS_Fence");
    check(PMI2_Job_GetId(job, sizeof job), "PMI2_Job_GetId");
    snprintf(key, sizeof key, "host-%d", (rank + 1) % size);
    check(PMI2_KVS_Get(job, PMI2_ID_NULL, key, value, sizeof value, &length), "PMI2_KVS_Get");
    printf(" %s", value);
}

static void print_node_leader(int rank)
{
    const char *local_rank = getenv("MINIRUN_LOCAL_RANK");
    char value[PMI2_MAX_VALLEN];
    int found = 0;
    snprintf(value, sizeof value, "%d", rank);
    if (local_rank && strcmp(local_rank, "0") == 0)
        check(PMI2_Info_PutNodeAttr("leader", value), "PMI2_Info_PutNodeAttr");
    check(PMI2_Info_GetNodeAttr("leader", value, sizeof value, &found, 1), "PMI2_Info_GetNodeAttr");
    printf(" %s", found ? value : "-");
}

int main(int argc, char **argv)
{
    int spawned = 0;
    int size = 0;
    int rank = 0;
    int app = 0;
    check(PMI2_Init(&spawned, &size, &rank, &app), "PMI2_Init");
    if (argc > 1 && rank == size - 1)
        PMI2_Abort(1, argv[1]);
    printf("%d/%d %d", rank, size, app);
    print_job_attribute("universeSize");
    print_job_attribute("PMI_process_mapping");
    print_next_host(rank, size);
    print_node_leader(rank);
    printf("\n");
    check(PMI2_Finalize(), "PMI2_Finalize");
    return 0;
}
