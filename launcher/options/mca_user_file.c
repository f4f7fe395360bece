/* Reading a parameter file that the user has not named, and telling whether it concerns the job.
 * The home directory and the PATH may be on a file system that hangs, so a thread does the work,
 * on copies of all that it needs, and is left behind if it takes too long. */
#include "launcher/options/mca_user_file.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/thread.h"
#include "diagnose/elf.h"
#include "diagnose/wrapper.h"
#include "protocol/world.h"

#include <stdlib.h>

enum { TIME_LIMIT = 3, MOST_PROGRAMS = 16 };

struct reading {
    char *path;
    struct world programs; /* each with the whole environment */
    struct mca_file file;
    int result;
    struct error error;
};

static bool needs_open_mpi(const char *path)
{
    struct list needed = {0};
    elf_file_needs(path, &needed);
    bool found = false;
    for (size_t i = 0; i < needed.count; i++)
        found |= text_starts(needed.items[i], "libmpi") && text_ends(needed.items[i], ".so.40");
    list_clear(&needed);
    return found;
}

static bool runs_open_mpi(const struct app *app)
{
    char *path = spawn_find_program(app->argv.items[0], &app->environment, app->directory);
    char *wrapped =
        path ? wrapper_find_mpi_program(&app->argv, path, &app->environment, app->directory) : NULL;
    const bool found = (path && needs_open_mpi(path)) || (wrapped && needs_open_mpi(wrapped));
    free(wrapped);
    free(path);
    return found;
}

static void read_if_wanted(void *context)
{
    struct reading *reading = context;
    if (!file_exists(reading->path))
        return;
    for (uint32_t i = 0; i < reading->programs.app_count; i++) {
        if (runs_open_mpi(&reading->programs.apps[i])) {
            reading->result = mca_file_read(&reading->file, reading->path, &reading->error);
            return;
        }
    }
}

static void copy_programs(struct world *programs, const struct options *options,
                          const struct list *environment)
{
    for (size_t i = 0; i < options->app_count && i < MOST_PROGRAMS; i++) {
        const struct app_options *given = &options->apps[i];
        if (given->argv.count == 0)
            continue;
        struct app *app = world_add_app(programs);
        list_extend(&app->argv, given->argv.items);
        list_extend(&app->environment, environment->items);
        environment_overlay(&app->environment, &given->environment);
        if (given->path)
            environment_prepend(&app->environment, "PATH", given->path);
        app->directory = text_copy(given->directory);
    }
}

int mca_user_file_read(struct mca_file *file, const char *path, const struct options *options,
                       const struct list *environment, struct error *error)
{
    struct reading *reading = memory_new(1, sizeof *reading);
    reading->path = text_copy(path);
    copy_programs(&reading->programs, options, environment);
    if (!thread_run_within(TIME_LIMIT, read_if_wanted, reading))
        return error_set(error, "a file system hangs: no answer in %d s", TIME_LIMIT);
    const int result = reading->result;
    *file = reading->file;
    *error = reading->error;
    world_clear(&reading->programs);
    free(reading->path);
    free(reading);
    return result;
}
