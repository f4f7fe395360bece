/* spawn_many pmi|pmix|names COUNT ANCESTOR: the rank that tests/bench/spawns runs. ANCESTOR is the
 * id of the launcher's parent. Without arguments it is a spawned PMIx client. */
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long read_status(long pid, const char *key)
{
    char line[256];
    long value = 0;
    snprintf(line, sizeof line, "/proc/%ld/status", pid);
    FILE *status = fopen(line, "r");
    if (!status)
        exit(1);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0)
            value = strtol(line + strlen(key), NULL, 10);
    fclose(status);
    return value;
}

/* Sends a PMI-1 request, which must succeed. */
static void ask(const char *request)
{
    char reply[256] = "";
    const char *variable = getenv("PMI_FD");
    const int fd = variable ? (int)strtol(variable, NULL, 10) : -1;
    if (write(fd, request, strlen(request)) < 0 || read(fd, reply, sizeof reply - 1) <= 0 ||
        !strstr(reply, "rc=0"))
        exit(1);
}

/* The children come one at a time: a PMIx child says when it has run. */
// NOLINTNEXTLINE(readability-non-const-parameter): libpmix wants it so
static void take_turn(const char *work, char *program, long turn)
{
    char request[128];
    if (strcmp(work, "pmi") == 0) {
        ask("mcmd=spawn\nnprocs=1\nexecname=echo\nargcnt=1\narg1=-n\ntotspawns=1\nendcmd\n");
        usleep(2000);
    } else if (strcmp(work, "pmix") == 0) {
        pmix_nspace_t name;
        pmix_app_t child = {.cmd = program, .argv = (char *[]){program, NULL}, .maxprocs = 1};
        pmix_pdata_t word = {.key = "done"};
        pmix_info_t wait = {0};
        PMIx_Info_load(&wait, PMIX_WAIT, &(bool){true}, PMIX_BOOL);
        if (PMIx_Spawn(NULL, 0, &child, 1, name) != PMIX_SUCCESS ||
            PMIx_Lookup(&word, 1, &wait, 1) != PMIX_SUCCESS)
            exit(1);
    } else {
        snprintf(request, sizeof request, "cmd=publish_name service=s%ld port=p\n", turn);
        ask(request);
        snprintf(request, sizeof request, "cmd=lookup_name service=s%ld\n", turn);
        ask(request);
    }
}

static int act_as_child(void)
{
    pmix_proc_t self;
    pmix_info_t info[2] = {0};
    PMIx_Init(&self, NULL, 0);
    PMIx_Info_load(&info[0], "done", &(bool){true}, PMIX_BOOL);
    PMIx_Info_load(&info[1], PMIX_PERSISTENCE, &(pmix_persistence_t){PMIX_PERSIST_FIRST_READ},
                   PMIX_PERSIST);
    return PMIx_Publish(info, 2) != PMIX_SUCCESS || PMIx_Finalize(NULL, 0) != PMIX_SUCCESS;
}

static double now_in_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void print_row(char **argv, const char *measure, const double *values)
{
    printf("| %s x %s | %s | %.0f | %.0f | %.2f |\n", argv[2], argv[1], measure, values[0],
           values[9], values[9] / values[0]);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return act_as_child();
    const bool uses_pmix = strcmp(argv[1], "pmix") == 0;
    const long each = strtol(argv[2], NULL, 10) / 10;
    long launcher = getppid();
    while (read_status(launcher, "PPid:") != strtol(argv[3], NULL, 10))
        launcher = read_status(launcher, "PPid:");
    pmix_proc_t self;
    if (uses_pmix)
        PMIx_Init(&self, NULL, 0);
    double launcher_kb[10];
    double daemon_kb[10];
    double microseconds[10];
    for (int tenth = 0; tenth < 10; tenth++) {
        const double began = now_in_microseconds();
        for (long i = 0; i < each; i++)
            take_turn(argv[1], argv[0], tenth * each + i);
        microseconds[tenth] = (now_in_microseconds() - began) / (double)each;
        launcher_kb[tenth] = (double)read_status(launcher, "VmRSS:");
        daemon_kb[tenth] = (double)read_status(getppid(), "VmRSS:");
    }
    if (strcmp(argv[1], "names") != 0) {
        print_row(argv, "the launcher's kB", launcher_kb);
        print_row(argv, "the daemon's kB", daemon_kb);
    }
    print_row(argv, "microseconds for each", microseconds);
    return uses_pmix && PMIx_Finalize(NULL, 0) != PMIX_SUCCESS;
}
