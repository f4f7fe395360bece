/* Reading an allocation from the variables and files of PBS, Slurm, Grid Engine and LSF. The table
 * of sources says which variable is read in which way. */
#include "launcher/plan/allocation.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "protocol/world.h"

#include <string.h>

typedef int allocation_reader(const char *value, const struct list *environment,
                              struct host_list *hosts, struct error *error);

static int read_file(const char *path, const struct list *environment, struct host_list *hosts,
                     struct error *error)
{
    (void)environment;
    return host_list_read_file(hosts, path, error);
}

/* Reads "2" or "2(x3)", in place. */
static bool read_repeated_count(char *text, uint32_t *count, uint32_t *repeats)
{
    char *mark = strstr(text, "(x");
    *repeats = 1;
    if (mark && text_ends(mark, ")")) {
        mark[strlen(mark) - 1] = '\0';
        *mark = '\0';
        if (!text_to_number(mark + 2, MOST_RANKS, repeats))
            return false;
    }
    return text_to_number(text, MOST_RANKS, count);
}

static int read_slurm(const char *nodes, const struct list *environment, struct host_list *hosts,
                      struct error *error)
{
    if (host_list_parse(hosts, nodes, error) < 0)
        return -1;
    const char *name = environment_get(environment, "SLURM_TASKS_PER_NODE")
                           ? "SLURM_TASKS_PER_NODE"
                           : "SLURM_JOB_CPUS_PER_NODE";
    const char *value = environment_get(environment, name);
    struct list counts = {0};
    list_split(&counts, value, ",");
    size_t at = 0;
    bool valid = true;
    for (size_t i = 0; i < counts.count && valid; i++) {
        uint32_t slots = 0;
        uint32_t repeats = 0;
        valid =
            read_repeated_count(counts.items[i], &slots, &repeats) && repeats <= hosts->count - at;
        for (; valid && repeats > 0; repeats--, at++) {
            hosts->entries[at].slots = slots;
            hosts->entries[at].counted = true;
        }
    }
    list_clear(&counts);
    if (!valid)
        return error_set(error, "%s=%.80s does not fit its %zu node%s", name, value, hosts->count,
                         text_plural(hosts->count));
    return 0;
}

static int read_lsf(const char *pairs, const struct list *environment, struct host_list *hosts,
                    struct error *error)
{
    (void)environment;
    struct list words = {0};
    list_split(&words, pairs, WHITE_SPACE);
    int result = 0;
    for (size_t i = 0; i < words.count && result == 0; i += 2) {
        struct host_entry entry = {.name = words.items[i], .counted = true};
        if (text_to_number(words.items[i + 1], MOST_RANKS, &entry.slots))
            result = host_list_add(hosts, &entry, error);
        else
            result = error_set(error, "no count follows %.80s", entry.name);
    }
    list_clear(&words);
    return result;
}

static int read_names(const char *names, const struct list *environment, struct host_list *hosts,
                      struct error *error)
{
    (void)environment;
    struct list words = {0};
    list_split(&words, names, WHITE_SPACE);
    int result = 0;
    for (size_t i = 0; i < words.count && result == 0; i++)
        result = host_list_parse(hosts, words.items[i], error);
    list_clear(&words);
    return result;
}

/* The first that is set counts. Slurm comes first, because sites make it set the others' variables
 * too. */
static const struct source {
    enum batch_system system;
    const char *variable;
    allocation_reader *read;
} sources[] = {
    {BATCH_SLURM, "SLURM_JOB_NODELIST", read_slurm},
    {BATCH_SLURM, "SLURM_NODELIST", read_slurm},
    {BATCH_PBS, "PBS_NODEFILE", read_file},
    {BATCH_GRID_ENGINE, "PE_HOSTFILE", read_file},
    {BATCH_LSF, "LSB_MCPU_HOSTS", read_lsf},
    {BATCH_LSF, "LSB_DJOB_HOSTFILE", read_file},
    {BATCH_LSF, "LSB_HOSTS", read_names},
};

static const struct source *find_source(const struct list *environment)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const char *value = environment_get(environment, sources[i].variable);
        if (value && value[strspn(value, WHITE_SPACE)])
            return &sources[i];
    }
    return NULL;
}

const char *allocation_system_name(enum batch_system system)
{
    static const char *const names[] = {[BATCH_NONE] = "no batch system",
                                        [BATCH_PBS] = "PBS",
                                        [BATCH_SLURM] = "Slurm",
                                        [BATCH_GRID_ENGINE] = "Grid Engine",
                                        [BATCH_LSF] = "LSF"};
    return names[system];
}

int allocation_read(const struct list *environment, enum batch_system *system,
                    struct host_list *hosts, struct error *error)
{
    const struct source *source = find_source(environment);
    *system = source ? source->system : BATCH_NONE;
    if (source &&
        source->read(environment_get(environment, source->variable), environment, hosts, error) < 0)
        return error_prefix(error, "%s", source->variable);
    return 0;
}
