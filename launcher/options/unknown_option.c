/* An option that minirun lacks is either another launcher's, which gets a reason, or a slip, which
 * gets the nearest spelling. */
#include "launcher/options/unknown_option.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/options/options_table.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

/* clang-format off */
static const struct {
    const char *names;
    const char *reason;
} refusals[] = {
    {"-soft -arch -file -path", "the MPI standard suggests it, but minirun does not have it"},
    {"-s --preload-binary --preload-files", "use --ship to send files, or --stdin to direct input"},
    {"--mem-bind -membind", "minirun binds CPUs only; run the program under numactl"},
    {"--cpu-set --cpu-list", "use --bind-to list:CPUS, or a rank file"},
    {"-ckpoint-interval -ckpoint-prefix -ckpoint-num -ckpointlib -am", "minirun makes no checkpoints"},
    {"--debug --debugger -tv -gdb -gdba -gtool --xterm", "minirun starts no debugger; make it the program"},
    {"--dvm --dvm-uri --hnp --ompi-server -nameserver", "minirun uses no server that outlives a job"},
};
/* clang-format on */

const char *unknown_option_reason(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (options_is_among(refusals[i].names, name))
            return refusals[i].reason;
    return NULL;
}

enum { LONGEST_NAME = 40 };

/* How many letters must be added, dropped, changed or swapped to make one word of the other. */
static size_t distance(const char *one, const char *other)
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

static const char *find_nearest(const struct list *spellings, const char *name)
{
    const char *nearest = "--help";
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < spellings->count; i++) {
        const char *bare = spellings->items[i] + strspn(spellings->items[i], "-");
        /* Other launchers take abbreviations, so a word's start is as near as a slip. */
        const size_t cost = strlen(name) > 3 && text_starts(bare, name) ? 1 : distance(name, bare);
        if (cost < least) {
            least = cost;
            nearest = spellings->items[i];
        }
    }
    return nearest;
}

int unknown_option_refuse(const char *typed, const char *name, struct error *error)
{
    const char *reason = unknown_option_reason(name);
    if (reason)
        return error_set(error, "%s is not supported: %s", typed, reason);
    struct list spellings = {0};
    for (size_t i = 0; i < options_table_size; i++)
        list_split(&spellings, options_table[i].names, " ");
    error_set(error, "unknown option %.80s; the nearest is %s, and --help lists all", typed,
              find_nearest(&spellings, name));
    list_clear(&spellings);
    return -1;
}
