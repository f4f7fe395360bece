/* lines COUNT LENGTH: prints lines made of one letter, which depends on the rank, in writes that
 * take no notice of where the lines end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    const char *rank = getenv("MINIRUN_RANK");
    if (argc != 3)
        return 2;
    const size_t length = strtoul(argv[2], NULL, 10);
    char *line = malloc(length);
    memset(line, 'a' + (int)strtol(rank ? rank : "0", NULL, 10) % 26, length);
    line[length - 1] = '\n';
    for (unsigned long left = strtoul(argv[1], NULL, 10); left > 0; left--)
        fwrite(line, 1, length, stdout);
    free(line);
    return 0;
}
