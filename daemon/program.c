/* Looks up an app's working directory and program. */
#include "daemon/program.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/blocking.h"
#include "daemon/rank_environment.h"
#include "daemon/ship_receive.h"
#include "diagnose/elf.h"
#include "diagnose/linked.h"
#include "diagnose/mpi_library.h"
#include "diagnose/wrapper.h"

#include <stdlib.h>
#include <sys/stat.h>

#define INITIAL_HANDLER "OMPI_MCA_mpi_initial_errhandler"

struct lookup {
    struct blocking_call call;
    /* For the thread. These are copies, because it may outlive the caller. */
    struct program found;
    struct list environment;
    const char *shipped_directory; /* NULL without --ship */
    char *search_path;             /* of a spawn; or NULL */
    bool lacks_directory;
    bool is_spawned;
    bool ignores_initial_handler;
    /* For the loop. */
    struct daemon *daemon;
    struct program *program;
    program_looked_up *finished; /* NULL once it has been called */
    void *context;
};

static void read_needed_libraries(struct program *program)
{
    struct list needed = {0};
    elf_file_needs(program->path, &needed);
    for (size_t i = 0; i < needed.count; i++) {
        const char *name = needed.items[i];
        const bool is_open_mpi = text_starts(name, "libmpi") && text_ends(name, ".so.40");
        program->links_mpi |= mpi_library_has_name(name);
        program->links_pmix |= is_open_mpi || text_starts(name, "libpmix.");
    }
    list_clear(&needed);
}

/* The program itself, or the one behind a wrapper; or NULL. */
static char *find_mpi_program(const struct program *program, const struct list *environment)
{
    return program->links_mpi ? text_copy(program->path)
                              : wrapper_find_mpi_program(&program->argv, program->path, environment,
                                                         program->directory);
}

static bool ignores_initial_handler(const struct program *program, const struct list *environment)
{
    const char *handler = environment_get(environment, INITIAL_HANDLER);
    if (!handler || text_equal(handler, "mpi_errors_are_fatal"))
        return false;
    char *path = find_mpi_program(program, environment);
    char *library = path ? linked_find(path, "libmpi.so* libmpich.so*", environment) : NULL;
    const bool ignores = library && !mpi_library_mentions(library, INITIAL_HANDLER);
    free(library);
    free(path);
    return ignores;
}

/* Behind an interpreter, only Intel's module tells. */
static bool uses_intel_mpi(const struct program *program, const struct list *environment)
{
    char *path = find_mpi_program(program, environment);
    char *library = path ? linked_find(path, "libmpi.so*", environment) : NULL;
    const bool is_intel = library ? mpi_library_is_intel(library)
                                  : !path && environment_get(environment, "I_MPI_ROOT");
    free(library);
    free(path);
    return is_intel;
}

static bool links_old_hwloc(const struct program *program, const struct list *environment)
{
    char *library = linked_find(program->path, "libhwloc.so.5", environment);
    const bool is_linked = library != NULL;
    free(library);
    return is_linked;
}

static void prefer_shipped_copy(struct lookup *lookup)
{
    char **name = &lookup->found.argv.items[0];
    char *copy = text_join_path(lookup->shipped_directory, text_base_name(*name));
    blocking_set_path(&lookup->call, copy);
    mkdir(lookup->shipped_directory, 0700); /* ranks may run there, even if nothing was shipped */
    if (file_exists(copy))
        text_replace(name, text_copy(copy));
    free(copy);
}

/* As under Hydra, the key `path` serves a name such as ./app too. */
static void prefer_search_path(struct lookup *lookup)
{
    char **name = &lookup->found.argv.items[0];
    struct list directories = {0};
    list_split(&directories, lookup->search_path, ":");
    for (size_t i = 0; i < directories.count && **name != '/'; i++) {
        char *directory = text_join_path(lookup->found.directory, directories.items[i]);
        char *candidate = text_join_path(directory, *name);
        blocking_set_path(&lookup->call, candidate);
        if (file_exists(candidate) && !file_is_directory(candidate))
            text_replace(name, text_copy(candidate));
        free(candidate);
        free(directory);
    }
    list_clear(&directories);
}

/* Runs on a thread. */
static void look_up(void *context)
{
    struct lookup *lookup = context;
    struct program *found = &lookup->found;
    lookup->lacks_directory = !file_is_directory(found->directory) && lookup->shipped_directory;
    if (!*found->argv.items[0])
        return;
    if (lookup->shipped_directory)
        prefer_shipped_copy(lookup);
    if (lookup->search_path)
        prefer_search_path(lookup);
    found->path = spawn_find_program_watched(found->argv.items[0], &lookup->environment,
                                             lookup->lacks_directory ? lookup->shipped_directory
                                                                     : found->directory,
                                             blocking_set_path, &lookup->call);
    if (!found->path)
        return;
    blocking_set_path(&lookup->call, found->path);
    read_needed_libraries(found);
    found->links_old_hwloc = found->links_mpi && links_old_hwloc(found, &lookup->environment);
    found->is_intel_mpi_in_slurm = environment_get(&lookup->environment, "SLURM_NNODES") &&
                                   uses_intel_mpi(found, &lookup->environment);
    lookup->ignores_initial_handler =
        !lookup->is_spawned && ignores_initial_handler(found, &lookup->environment);
    if (!found->links_mpi)
        found->dropped_variables = wrapper_warn_if_dropping(&found->argv, found->path,
                                                            &lookup->environment, found->directory);
}

static void on_overdue(void *context, struct finding *hang)
{
    struct lookup *lookup = context;
    lookup->finished(lookup->context, hang);
    lookup->finished = NULL;
}

static void on_done(void *context)
{
    struct lookup *lookup = context;
    if (lookup->finished) {
        if (lookup->lacks_directory) {
            ship_receive_warn_of_missing(lookup->daemon, lookup->found.directory);
            text_replace(&lookup->found.directory, text_copy(lookup->shipped_directory));
        }
        if (lookup->ignores_initial_handler)
            daemon_report(lookup->daemon,
                          finding_as_warning(finding_create(
                              STAGE_PROGRAM, FINDING_UNUSED_SETTING, "--initial-errhandler",
                              "--initial-errhandler is ignored: the program's MPI library has no "
                              "initial handlers; call MPI_Comm_set_errhandler after MPI_Init")));
        *lookup->program = lookup->found;
        lookup->finished(lookup->context, NULL);
    } else {
        program_clear(&lookup->found);
    }
    list_clear(&lookup->environment);
    free(lookup->search_path);
    free(lookup);
}

void program_look_up(const struct local_world *local, const struct app *app,
                     struct program *program, program_looked_up *finished, void *context)
{
    struct lookup *lookup = memory_new(1, sizeof *lookup);
    *lookup = (struct lookup){
        .call = {.work = look_up, .done = on_done, .overdue = on_overdue, .context = lookup},
        .found.directory = text_copy(app->directory),
        .environment = rank_environment_base(local, app, app->directory),
        .shipped_directory = ship_receive_directory(local),
        .is_spawned = local->world.id > 0,
        .daemon = local->daemon,
        .program = program,
        .finished = finished,
        .context = context};
    if (world_hint(app, HINT_SEARCH_PATH))
        lookup->search_path = text_copy(world_hint(app, HINT_SEARCH_PATH));
    list_extend(&lookup->found.argv, app->argv.items);
    blocking_start(local->daemon, &lookup->call, app->directory);
}

void program_warn_of_singletons(struct daemon *daemon, struct program *program)
{
    daemon_report(daemon, program->dropped_variables);
    program->dropped_variables = NULL;
}

void program_clear(struct program *program)
{
    finding_destroy(program->dropped_variables);
    free(program->directory);
    free(program->path);
    list_clear(&program->argv);
}
