/* --help and --version. Tools search both to learn which launcher they have, so the help lists
 * every spelling. */
#include "launcher/options/help.h"

#include "common/text.h"
#include "launcher/options/options_table.h"

#include <stdio.h>
#include <stdlib.h>

enum { HELP_COLUMN = 34 };

static void print_option(const struct option *option)
{
    struct list names = {0};
    list_split(&names, option->names, " ");
    char *joined = list_join(&names, ", ");
    int column =
        printf("  %s%s%s", joined, option->value ? " " : "", option->value ? option->value : "");
    if (column > HELP_COLUMN - 2) {
        putchar('\n');
        column = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - column, "", option->help);
    free(joined);
    list_clear(&names);
}

void help_print(const struct options *options)
{
    if (options->mode == MODE_VERSION) {
        puts("minirun " PACKAGE_VERSION "\naccepts Open MPI and MPICH command lines");
        return;
    }
    puts("Usage: minirun [OPTION]... PROGRAM [ARGUMENT]... [: [OPTION]... PROGRAM...]...\n"
         "Starts an MPI job. Any option may have one dash or two, and = before its value.\n"
         "\nMost used");
    for (size_t i = 0; i < options_table_size; i++)
        if (options_table[i].flags & OPTION_COMMON)
            print_option(&options_table[i]);
    for (size_t i = 0; i < options_table_size; i++) {
        if (!options_table[i].names)
            printf("\n%s\n", options_table[i].help);
        else if (!(options_table[i].flags & OPTION_COMMON))
            print_option(&options_table[i]);
    }
    puts("\nThe manual, man minirun, has the variables and the exit statuses.");
}
