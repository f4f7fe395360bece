/* floor COUNT COMMAND...: the least that a launcher could do. Starts COUNT copies at once and waits
 * for them. An argument "n%" becomes n1 in the first copy, n2 in the second, and so on. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char node[32];
    if (argc < 3)
        return 2;
    for (int i = 2; i < argc; i++)
        if (strcmp(argv[i], "n%") == 0)
            argv[i] = node;
    int failed = 0;
    for (long copy = 1, count = strtol(argv[1], NULL, 10); copy <= count; copy++) {
        pid_t pid = 0;
        snprintf(node, sizeof node, "n%ld", copy);
        failed |= posix_spawnp(&pid, argv[2], NULL, NULL, argv + 2, environ);
    }
    for (int status = 0; wait(&status) > 0;)
        failed |= status;
    return failed != 0;
}
