/* --help, --version, and the error for an unknown option. Tools search the first two to learn which
 * launcher they have, so the help lists every spelling. An unknown option that looks like a
 * typo gets the nearest spelling. */
#include "launcher/options/help.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/options/options_table.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { HELP_COLUMN = 34 };

static void print_option(const struct option_spec *option)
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

static void print_version(void)
{
    puts("minirun " PACKAGE_VERSION "\naccepts Open MPI and MPICH command lines");
    if (!PMIX_IS_BUILT)
        puts("built without PMIx");
#ifdef KEEPER_IS_DYNAMIC
    puts("its keeper is linked dynamically, so it cannot explain a faulty loader or C library");
#endif
}

void help_print(const struct options *options)
{
    if (options->mode == MODE_VERSION) {
        print_version();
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

enum { LONGEST_NAME = 40, MOST_TYPOS = 3 };

/* How many letters must be added, dropped, changed or swapped to make one word of the other. */
static size_t edit_distance(const char *one, const char *other)
{
    const size_t rows = strnlen(one, LONGEST_NAME);
    const size_t columns = strnlen(other, LONGEST_NAME);
    size_t costs[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = costs[i - 1][j - 1] + (tolower((unsigned char)one[i - 1]) != other[j - 1]);
                best = MIN(best, MIN(costs[i - 1][j], costs[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1])
                best = MIN(best, costs[i - 2][j - 2] + 1);
            costs[i][j] = best;
        }
    }
    return costs[rows][columns];
}

/* NULL unless one is close: a typo for every four letters or so, and three at most. */
static const char *find_nearest(const struct list *spellings, const char *name)
{
    const char *nearest = NULL;
    size_t least = MIN((strlen(name) + 1) / 4, MOST_TYPOS) + 1;
    for (size_t i = 0; i < spellings->count; i++) {
        const char *bare = spellings->items[i] + strspn(spellings->items[i], "-");
        /* Other launchers accept abbreviations, so a prefix counts as one typo. */
        const size_t cost =
            strlen(name) > 3 && text_starts(bare, name) ? 1 : edit_distance(name, bare);
        if (cost < least) {
            least = cost;
            nearest = spellings->items[i];
        }
    }
    return nearest;
}

int help_refuse_option(const char *typed, const char *name, struct error *error)
{
    struct list spellings = {0};
    for (size_t i = 0; i < options_table_size; i++)
        list_split(&spellings, options_table[i].names, " ");
    const char *nearest = find_nearest(&spellings, name);
    if (nearest)
        error_set(error, "unknown option %.80s; the nearest is %s, and --help lists all", typed,
                  nearest);
    else
        error_set(error, "unknown option %.80s; --help lists all", typed);
    list_clear(&spellings);
    return -1;
}
