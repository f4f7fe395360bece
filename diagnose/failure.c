/* Explaining a process that failed. The steps follow its life: the exec, the loading of the
 * program, a wrapper's exec, the opening of plug-ins, a crash. The first step that finds a cause
 * ends the search.
 *
 * An exit status alone never makes a finding. That takes an error message from the process, or an
 * error that the loader gives again when it is asked. */
#include "diagnose/failure.h"

#include "common/memory.h"
#include "common/text.h"
#include "diagnose/evidence.h"
#include "diagnose/exec.h"
#include "diagnose/explain.h"
#include "diagnose/mention.h"
#include "diagnose/plugins.h"
#include "diagnose/search.h"
#include "diagnose/unversioned.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { STATUS_VERSION_NOT_FOUND = 1, MOST_LOADER_ERRORS = 8 };

struct failed_process {
    struct diagnose_request *request;
    struct diagnosis *diagnosis;
    int status;
    struct command command;
    struct loader_error *loader_errors; /* from its stderr */
    struct mentions mentions;
};

/* A shell passes its child's signal on as 128 + n. */
static bool died_of(const struct failed_process *process, int signal_number)
{
    return process->status == STATUS_SIGNAL_BASE + signal_number;
}

static void examine_exec(struct failed_process *process)
{
    const struct diagnose_request *request = process->request;
    if (request->exec_errno)
        diagnosis_add(process->diagnosis,
                      exec_examine(request, request->argv.items[0], request->exec_errno));
}

/* Does an error in a load map explain the failure? It does if the map was made with the process's
 * own environment, and the exit status is the one that the loader gives.
 *
 * Behind a wrapper the environment is not certain. Then the same error must be on stderr, unless
 * the wrapper may have redirected stderr. A truncated library causes SIGBUS with no message. */
static bool is_proof(const struct failed_process *process, const struct load_map *program,
                     const struct loader_error *error)
{
    const struct command *command = &process->command;
    if (error->kind == LOADER_ERROR_UNUSABLE && died_of(process, SIGBUS))
        return true;
    if (!loader_error_is_of_library(error) ||
        (process->status != STATUS_CANNOT_LOAD && process->status != STATUS_VERSION_NOT_FOUND))
        return false;
    if (program == &command->programs[0])
        return true;
    const bool is_confirmed = loader_error_find(process->loader_errors, error) ||
                              (command->may_divert_errors && process->status == STATUS_CANNOT_LOAD);
    return is_confirmed && !command->may_change_path;
}

static void examine_programs(struct failed_process *process)
{
    for (size_t i = 0; i < process->command.count; i++) {
        const struct load_map *program = &process->command.programs[i];
        const struct loader_error *proof = program->loader_errors;
        while (proof && !is_proof(process, program, proof))
            proof = proof->next;
        if (proof)
            diagnosis_add(process->diagnosis,
                          explain_load_map(process->request, program, SYMBOLS_IGNORED));
    }
}

/* "PROGRAM: error while loading ..." names the real program behind any wrapper. Report only the
 * errors on stderr: the wrapper may have supplied libraries that our map lacks. */
static void examine_loader_messages(struct failed_process *process)
{
    static const struct load_map no_map;
    for (const struct loader_error *one = process->loader_errors; one; one = one->next) {
        if (!*one->program && one->kind != LOADER_ERROR_CPU)
            continue;
        const struct load_map *program =
            command_program(&process->command, process->request, one->program);
        const bool is_of_plugin = *one->user && !text_equal(one->user, one->program) &&
                                  !(program && load_map_find(program, one->user));
        if (is_of_plugin)
            continue;
        if (program)
            load_map_list(program, process->diagnosis);
        const bool was_fatal =
            one->kind == LOADER_ERROR_VERSION && process->status == STATUS_VERSION_NOT_FOUND;
        diagnosis_add_as(process->diagnosis,
                         explain_loader_error(process->request, program ? program : &no_map, one),
                         was_fatal ? STATUS_CANNOT_LOAD : process->status);
    }
}

static void examine_wrapper_exec(struct failed_process *process)
{
    const struct diagnose_request *request = process->request;
    if (process->status != STATUS_CANNOT_LOAD && process->status != STATUS_CANNOT_EXECUTE)
        return;
    char *name = loader_error_failed_command(request->stderr_tail);
    struct finding *finding = exec_examine(request, request->argv.items[0], 0);
    if (!finding && name)
        finding = exec_examine(request, name,
                               strstr(request->stderr_tail, strerror(ETXTBSY)) ? ETXTBSY : 0);
    diagnosis_add(process->diagnosis, finding);
    free(name);
}

/* A process that crashed later survived the failed dlopen, so that is only a warning. */
static void add_plugin_findings(struct failed_process *process, struct finding *findings)
{
    const bool crashed = process->status > STATUS_SIGNAL_BASE &&
                         process->status < STATUS_SIGNAL_BASE + NSIG && !died_of(process, SIGABRT);
    for (struct finding *finding = findings; finding; finding = finding->next)
        finding->stage = STAGE_PLUGIN;
    diagnosis_add_as(process->diagnosis, findings, crashed ? DIAGNOSIS_WARNING : process->status);
}

static struct load_map open_plugin(const struct failed_process *process, const char *path)
{
    return plugins_open(process->request, process->command.main_program, path, process->diagnosis);
}

/* dlerror names what is missing, but not always the plug-in that needs it. */
static struct list list_candidate_plugins(const struct failed_process *process,
                                          const struct loader_error *error)
{
    struct list candidates = {0};
    /* Try the object that dlerror names last: it may be only a library of the plug-in. */
    for (char **path = process->mentions.paths.items; path && *path; path++)
        if (!text_equal(text_base_name(*path), text_base_name(error->user)))
            list_add(&candidates, *path);
    if (*error->user) {
        list_add(&candidates, error->user);
    } else {
        struct search search = search_create(process->request, process->command.main_program, NULL);
        char *dependant = search_dependant(&search, text_base_name(error->object));
        if (dependant)
            list_adopt(&candidates, dependant);
        search_clear(&search);
    }
    return candidates;
}

/* Does the plug-in give the same error, or at least load the object that the error names? */
static bool causes_error(const struct load_map *map, const struct loader_error *error)
{
    const struct loaded *plugin = load_map_plugin(map);
    const struct loaded *sought = load_map_find(map, error->object);
    return plugin && (loader_error_find(map->loader_errors, error) ||
                      (!*error->user && sought && sought > plugin));
}

static void examine_dlerror(struct failed_process *process, const struct loader_error *error)
{
    struct list candidates = list_candidate_plugins(process, error);
    struct finding *finding = NULL;
    for (size_t i = 0; i < candidates.count && !finding; i++) {
        struct load_map plugin = open_plugin(process, candidates.items[i]);
        if (causes_error(&plugin, error))
            finding = explain_loader_error(process->request, &plugin, error);
        load_map_clear(&plugin);
    }
    if (!finding)
        finding = explain_loader_error(process->request, process->command.main_program, error);
    add_plugin_findings(process, finding);
    list_clear(&candidates);
}

static void examine_plugins(struct failed_process *process)
{
    const struct mentions *mentions = &process->mentions;
    process->mentions = mention_gather(process->request, &process->command, process->diagnosis);
    size_t count = 0;
    for (const struct loader_error *one = process->loader_errors; one; one = one->next)
        if (one->kind != LOADER_ERROR_PRELOAD && count++ < MOST_LOADER_ERRORS)
            examine_dlerror(process, one);
    /* If stderr gives no reason, or only libltdl's misleading "file not found", test each file that
     * it names. Objects unknown to us may define symbols, so count undefined symbols only for files
     * that are named in an error message. */
    for (size_t i = 0; i < mentions->paths.count && count == 0; i++) {
        const bool named_in_error = mentions->kinds[i] == MENTION_IN_ERROR;
        if (!named_in_error && mentions->kinds[i] != MENTION_IN_STDERR)
            continue;
        struct load_map plugin = open_plugin(process, mentions->paths.items[i]);
        add_plugin_findings(process,
                            plugins_explain(process->request, &plugin, mentions->paths.items[i],
                                            named_in_error ? SYMBOLS_COUNT : SYMBOLS_IGNORED));
        load_map_clear(&plugin);
    }
}

/* Lists an object that may have been loaded, and a library that it uses but is not linked with. */
static void examine_loaded_object(struct failed_process *process, const char *path)
{
    struct load_map plugin = open_plugin(process, path);
    const struct loader_error *error = load_map_plugin(&plugin) ? plugin.loader_errors : NULL;
    if (error && error->kind == LOADER_ERROR_UNUSABLE && died_of(process, SIGBUS)) {
        diagnosis_add_as(process->diagnosis,
                         explain_load_map(process->request, &plugin, SYMBOLS_IGNORED),
                         process->status);
    } else if (error && error->kind == LOADER_ERROR_SYMBOL) {
        struct search search = search_create(process->request, &plugin, load_map_plugin(&plugin));
        char *definer = search_definer(&search, error->detail);
        if (definer)
            load_map_list_file(process->diagnosis, definer, definer);
        free(definer);
        search_clear(&search);
    }
    load_map_clear(&plugin);
}

/* Lists every object that may have been loaded, so that the launcher can compare them with the
 * launch host's copies. */
static void examine_crash(struct failed_process *process)
{
    if (!evidence_is_crash(process->status))
        return;
    /* The kernel starts a truncated program, which then crashes. */
    struct finding *flaw = exec_examine(process->request, process->request->argv.items[0], 0);
    if (flaw && flaw->kind == FINDING_PROGRAM_BAD_FORMAT) {
        diagnosis_add(process->diagnosis, flaw);
        return;
    }
    finding_destroy(flaw);
    for (size_t i = 0; i < process->mentions.paths.count; i++)
        examine_loaded_object(process, process->mentions.paths.items[i]);
    plugins_list_all(process->request, process->command.main_program, process->diagnosis);
    unversioned_examine(process->request, process->diagnosis, process->status);
}

void failure_diagnose(struct diagnose_request *request, struct diagnosis *diagnosis)
{
    static void (*const steps[])(struct failed_process *) = {
        examine_exec,         examine_programs, examine_loader_messages,
        examine_wrapper_exec, examine_plugins,  examine_crash,
    };
    if (request->argv.count == 0)
        return;
    struct failed_process process = {.request = request,
                                     .diagnosis = diagnosis,
                                     .status = spawn_exit_status(request->wait_status)};
    command_follow(&process.command, request, diagnosis);
    loader_error_parse(&process.loader_errors, request->stderr_tail);
    for (size_t i = 0; i < COUNT_OF(steps) && !finding_first_failure(diagnosis->findings); i++)
        steps[i](&process);
    loader_error_destroy(process.loader_errors);
    command_clear(&process.command);
    list_clear(&process.mentions.paths);
}
