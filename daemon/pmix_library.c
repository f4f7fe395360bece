/* Finds the first program's MPI library, which may lead to a newer libpmix than the system's. */
#include "daemon/pmix_library.h"

#include "common/file.h"
#include "common/text.h"
#include "daemon/rank_environment.h"
#include "daemon/ship_receive.h"
#include "diagnose/diagnose_request.h"
#include "diagnose/pmix_choice.h"
#include "stacks/process.h"

#include <stdlib.h>
#include <unistd.h>

static void ignore(void *context, const struct process_table *so_far, pid_t pid)
{
    (void)context, (void)so_far, (void)pid;
}

/* Behind a script or an interpreter, only the rank that has called us shows its library. */
static char *find_loaded_library(const struct local_world *local)
{
    struct process_table processes = process_table_read(getpid(), ignore, NULL);
    char *library = NULL;
    for (uint32_t i = 0; i < local->rank_count && !library; i++)
        if (local->ranks[i].pid > 0)
            library = process_find_mpi(&processes, local->ranks[i].pid, true).library;
    process_table_clear(&processes);
    return library;
}

/* Every node goes by the same program, so that they choose alike. Allocated, or NULL. */
static char *find_first_program(const struct local_world *local, const struct list *environment)
{
    const struct app *first = local->world.apps;
    const struct program *known = local->programs;
    if (!known->directory)
        return spawn_find_program(first->argv.items[0], environment, first->directory);
    return known->links_pmix ? text_copy(known->path) : find_loaded_library(local);
}

struct list pmix_library_list(struct daemon *daemon)
{
    const struct list *daemon_variables = &daemon->bootstrap.daemon_environment;
    if (daemon->world_count == 0)
        return pmix_choice_list(daemon_variables, NULL, NULL);
    const struct local_world *local = daemon->worlds[0];
    struct list environment =
        rank_environment_base(local, local->world.apps, local->world.apps->directory);
    char *program = find_first_program(local, &environment);
    struct list paths = pmix_choice_list(daemon_variables, program, &environment);
    char *shipped = ship_receive_directory(local)
                        ? text_join_path(ship_receive_directory(local), PMIX_CHOICE_NAME)
                        : NULL;
    if (shipped && file_exists(shipped))
        list_add_unique(&paths, shipped);
    free(shipped);
    free(program);
    list_clear(&environment);
    return paths;
}

/* The loader's own account, as for a library that the daemon is linked to; or NULL. */
static struct finding *ask_loader(const struct daemon *daemon)
{
    struct diagnose_request request = {.purpose = DIAGNOSE_LOAD,
                                       .stage = STAGE_DAEMON,
                                       .objects = {(char *[]){PMIX_CHOICE_NAME, NULL}, 1},
                                       .directory = daemon->bootstrap.directory};
    list_adopt(&request.argv, file_beside_self("minirund"));
    list_extend(&request.environment, environ);
    struct diagnosis diagnosis = diagnose_request_run(&request);
    const struct finding *failure = finding_first_failure(diagnosis.findings);
    struct finding *found = failure ? finding_copy_one(failure) : NULL;
    diagnosis_clear(&diagnosis);
    list_clear(&request.environment);
    list_clear(&request.argv);
    return found;
}

struct finding *pmix_library_explain(const struct daemon *daemon, const char *reason)
{
    if (server_is_open())
        return finding_create(STAGE_DAEMON, FINDING_PMIX_FAILED, "libpmix", "%s", reason);
    struct finding *finding = PMIX_IS_BUILT ? ask_loader(daemon) : NULL;
    if (finding) {
        const char *own_words = text_after(finding->message, "will not load: ");
        text_replace(&finding->message, text_format("minirun's daemon cannot serve PMIx: %s",
                                                    own_words ? own_words : finding->message));
        struct detail *user = finding_find_detail(finding, DETAIL_NEEDED_BY);
        if (user && text_equal(finding->subject, PMIX_CHOICE_NAME))
            text_replace(&user->text, text_copy("the daemon, which opens it when a rank needs it"));
        finding->stage = STAGE_DAEMON;
        finding->status = STATUS_OWN_FAILURE;
    } else {
        finding = finding_create(STAGE_DAEMON, FINDING_PMIX_FAILED, "libpmix",
                                 "minirun's daemon cannot serve PMIx: it has no libpmix to use");
        finding_detail(
            finding, DETAIL_TRY, "%s",
            PMIX_IS_BUILT
                ? "--daemon-env LD_LIBRARY_PATH=DIRECTORY, for one with libpmix 4.2 or later"
                : "minirun's archive, or a build without --without-pmix");
    }
    finding_detail(finding, DETAIL_NOTE, "Open MPI needs it; MPICH and its relatives do not");
    finding_quote(finding, reason);
    return finding;
}
