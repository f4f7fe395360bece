/* What MPICH does inside MPI_Init, with no library: each rank publishes a value, all meet in a
 * barrier, and each reads its neighbour's value. PMI-1 is lines of text on a socket.
 *
 *     cc -o pmi1_client pmi1_client.c && minirun -np 4 ./pmi1_client */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    if (!text) {
        fprintf(stderr, "%s is not set: start this program with minirun\n", variable);
        exit(1);
    }
    return (int)strtol(text, NULL, 10);
}

/* Reads the reply to the last request, and returns the value of one of its fields. */
static const char *reply_field(FILE *replies, const char *field)
{
    static char line[1024];
    char *found = fgets(line, sizeof line, replies) ? strstr(line, field) : NULL;
    if (!found) {
        fprintf(stderr, "no %s in the reply: %s\n", field, line);
        exit(1);
    }
    found[strcspn(found, " \n")] = '\0';
    return found + strlen(field);
}

int main(void)
{
    const int launcher = number_in("PMI_FD");
    const int rank = number_in("PMI_RANK");
    const int neighbour = (rank + 1) % number_in("PMI_SIZE");
    FILE *replies = fdopen(launcher, "r");
    char space[256];
    char host[256] = "";
    gethostname(host, sizeof host - 1);

    dprintf(launcher, "cmd=init pmi_version=1 pmi_subversion=1\n");
    reply_field(replies, "rc=");
    dprintf(launcher, "cmd=get_my_kvsname\n");
    snprintf(space, sizeof space, "%s", reply_field(replies, "kvsname="));

    dprintf(launcher, "cmd=put kvsname=%s key=host-%d value=%s\n", space, rank, host);
    reply_field(replies, "rc=");
    dprintf(launcher, "cmd=barrier_in\n");
    reply_field(replies, "cmd=");
    dprintf(launcher, "cmd=get kvsname=%s key=host-%d\n", space, neighbour);
    printf("rank %d: rank %d is on %s\n", rank, neighbour, reply_field(replies, "value="));

    dprintf(launcher, "cmd=finalize\n");
    reply_field(replies, "cmd=");
    return 0;
}
