/* Explaining a process that failed. The steps follow its life: the exec, the loading of the
 * program, a wrapper's exec, the opening of plug-ins, a crash. The first that finds a cause ends
 * the search. A finding needs the process's own words or the loader's proof, never a status alone.
 */
#include "diagnose/autopsy.h"

#include "common/memory.h"
#include "common/text.h"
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

enum { STATUS_VERSION_NOT_FOUND = 1, MOST_COMPLAINTS = 8 };

struct autopsy {
    struct inquiry *inquiry;
    struct verdict *verdict;
    int status;
    struct command command;
    struct complaint *complaints; /* from its stderr */
    struct mentions mentions;
};

/* A shell passes its child's signal on as 128 + n. */
static bool died_of(const struct autopsy *autopsy, int signal_number)
{
    return autopsy->status == STATUS_SIGNAL_BASE + signal_number;
}

static void examine_exec(struct autopsy *autopsy)
{
    const struct inquiry *inquiry = autopsy->inquiry;
    if (inquiry->exec_errno)
        verdict_add(autopsy->verdict,
                    exec_examine(inquiry, inquiry->argv.items[0], inquiry->exec_errno));
}

/* A complaint in a load map is proof if the map had the process's very environment, and the process
 * ended as the loader would have ended it. Behind a wrapper that takes the loader's words, or a
 * reason for their absence; a truncated library kills without any. */
static bool is_proof(const struct autopsy *autopsy, const struct load_map *program,
                     const struct complaint *complaint)
{
    const struct command *command = &autopsy->command;
    if (complaint->kind == COMPLAINT_UNUSABLE && died_of(autopsy, SIGBUS))
        return true;
    if (!complaint_is_of_library(complaint) ||
        (autopsy->status != STATUS_CANNOT_LOAD && autopsy->status != STATUS_VERSION_NOT_FOUND))
        return false;
    if (program == &command->programs[0])
        return true;
    const bool is_confirmed = complaint_find(autopsy->complaints, complaint) ||
                              (command->may_divert_errors && autopsy->status == STATUS_CANNOT_LOAD);
    return is_confirmed && !command->may_change_path;
}

static void examine_programs(struct autopsy *autopsy)
{
    for (size_t i = 0; i < autopsy->command.count; i++) {
        const struct load_map *program = &autopsy->command.programs[i];
        const struct complaint *proof = program->complaints;
        while (proof && !is_proof(autopsy, program, proof))
            proof = proof->next;
        if (proof)
            verdict_add(autopsy->verdict,
                        explain_load_map(autopsy->inquiry, program, SYMBOLS_IGNORED));
    }
}

/* "PROGRAM: error while loading ..." names the real program behind any wrapper. Only what the
 * loader said then is reported, as the wrapper may have supplied what our map lacks. */
static void examine_loader_words(struct autopsy *autopsy)
{
    static const struct load_map no_map;
    for (const struct complaint *one = autopsy->complaints; one; one = one->next) {
        if (!*one->program && one->kind != COMPLAINT_CPU)
            continue;
        const struct load_map *program =
            command_program(&autopsy->command, autopsy->inquiry, one->program);
        const bool is_of_plugin = *one->user && !text_equal(one->user, one->program) &&
                                  !(program && load_map_find(program, one->user));
        if (is_of_plugin)
            continue;
        if (program)
            load_map_list(program, autopsy->verdict);
        const bool was_fatal =
            one->kind == COMPLAINT_VERSION && autopsy->status == STATUS_VERSION_NOT_FOUND;
        verdict_add_as(autopsy->verdict,
                       explain_complaint(autopsy->inquiry, program ? program : &no_map, one),
                       was_fatal ? STATUS_CANNOT_LOAD : autopsy->status);
    }
}

static void examine_wrapper_exec(struct autopsy *autopsy)
{
    const struct inquiry *inquiry = autopsy->inquiry;
    if (autopsy->status != STATUS_CANNOT_LOAD && autopsy->status != STATUS_CANNOT_EXECUTE)
        return;
    char *name = complaint_failed_command(inquiry->stderr_tail);
    struct finding *finding = exec_examine(inquiry, inquiry->argv.items[0], 0);
    if (!finding && name)
        finding = exec_examine(inquiry, name,
                               strstr(inquiry->stderr_tail, strerror(ETXTBSY)) ? ETXTBSY : 0);
    verdict_add(autopsy->verdict, finding);
    free(name);
}

/* A process that crashed had got past whatever plug-in it failed to open. */
static void blame_plugin(struct autopsy *autopsy, struct finding *findings)
{
    const bool crashed = autopsy->status > STATUS_SIGNAL_BASE &&
                         autopsy->status < STATUS_SIGNAL_BASE + NSIG && !died_of(autopsy, SIGABRT);
    for (struct finding *finding = findings; finding; finding = finding->next)
        text_replace(&finding->stage, text_copy("plugin"));
    verdict_add_as(autopsy->verdict, findings, crashed ? VERDICT_WARNING : autopsy->status);
}

static struct load_map open_plugin(const struct autopsy *autopsy, const char *path)
{
    return plugins_open(autopsy->inquiry, autopsy->command.host, path, autopsy->verdict);
}

/* dlerror names what is missing, but not always the plug-in that misses it. */
static struct list list_suspects(const struct autopsy *autopsy, const struct complaint *complaint)
{
    struct list suspects = {0};
    /* The object that it does name comes last, as that may be only a plug-in's library. */
    for (char **path = autopsy->mentions.paths.items; path && *path; path++)
        if (!text_equal(text_base_name(*path), text_base_name(complaint->user)))
            list_add(&suspects, *path);
    if (*complaint->user) {
        list_add(&suspects, complaint->user);
    } else {
        struct search search = search_create(autopsy->inquiry, autopsy->command.host, NULL);
        char *dependant = search_dependant(&search, text_base_name(complaint->object));
        if (dependant)
            list_adopt(&suspects, dependant);
        search_clear(&search);
    }
    return suspects;
}

/* Does the plug-in meet with the same complaint, or at least bring in the object in question? */
static bool is_culprit(const struct load_map *map, const struct complaint *complaint)
{
    const struct loaded *plugin = load_map_plugin(map);
    const struct loaded *sought = load_map_find(map, complaint->object);
    return plugin && (complaint_find(map->complaints, complaint) ||
                      (!*complaint->user && sought && sought > plugin));
}

static void examine_dlerror(struct autopsy *autopsy, const struct complaint *complaint)
{
    struct list suspects = list_suspects(autopsy, complaint);
    struct finding *finding = NULL;
    for (size_t i = 0; i < suspects.count && !finding; i++) {
        struct load_map plugin = open_plugin(autopsy, suspects.items[i]);
        if (is_culprit(&plugin, complaint))
            finding = explain_complaint(autopsy->inquiry, &plugin, complaint);
        load_map_clear(&plugin);
    }
    if (!finding)
        finding = explain_complaint(autopsy->inquiry, autopsy->command.host, complaint);
    blame_plugin(autopsy, finding);
    list_clear(&suspects);
}

static void examine_plugins(struct autopsy *autopsy)
{
    const struct mentions *mentions = &autopsy->mentions;
    autopsy->mentions = mention_gather(autopsy->inquiry, &autopsy->command, autopsy->verdict);
    size_t count = 0;
    for (const struct complaint *one = autopsy->complaints; one; one = one->next)
        if (one->kind != COMPLAINT_PRELOAD && count++ < MOST_COMPLAINTS)
            examine_dlerror(autopsy, one);
    /* With no reason given, or libltdl's false "file not found", the files must speak. Symbols may
     * have come from objects that we know nothing of, so they count only against the accused. */
    for (size_t i = 0; i < mentions->paths.count && count == 0; i++) {
        const bool is_accused = mentions->kinds[i] == MENTION_IN_ERROR;
        if (!is_accused && mentions->kinds[i] != MENTION_IN_STDERR)
            continue;
        struct load_map plugin = open_plugin(autopsy, mentions->paths.items[i]);
        blame_plugin(autopsy, plugins_explain(autopsy->inquiry, &plugin, mentions->paths.items[i],
                                              is_accused ? SYMBOLS_COUNT : SYMBOLS_IGNORED));
        load_map_clear(&plugin);
    }
}

/* Lists an object that was in the process, and a library that it uses without saying so. */
static void examine_loaded_object(struct autopsy *autopsy, const char *path)
{
    struct load_map plugin = open_plugin(autopsy, path);
    const struct complaint *complaint = load_map_plugin(&plugin) ? plugin.complaints : NULL;
    if (complaint && complaint->kind == COMPLAINT_UNUSABLE && died_of(autopsy, SIGBUS)) {
        verdict_add_as(autopsy->verdict,
                       explain_load_map(autopsy->inquiry, &plugin, SYMBOLS_IGNORED),
                       autopsy->status);
    } else if (complaint && complaint->kind == COMPLAINT_SYMBOL) {
        struct search search = search_create(autopsy->inquiry, &plugin, load_map_plugin(&plugin));
        char *definer = search_definer(&search, complaint->detail);
        if (definer)
            verdict_list(autopsy->verdict, definer, definer);
        free(definer);
        search_clear(&search);
    }
    load_map_clear(&plugin);
}

/* Lists all that may have been in the process, for the launch host to compare with its own. */
static void examine_crash(struct autopsy *autopsy)
{
    if (!inquiry_is_crash(autopsy->status))
        return;
    /* The kernel starts a truncated program, which then crashes. */
    struct finding *flaw = exec_examine(autopsy->inquiry, autopsy->inquiry->argv.items[0], 0);
    if (flaw && text_equal(flaw->kind, "program-bad-format")) {
        verdict_add(autopsy->verdict, flaw);
        return;
    }
    finding_destroy(flaw);
    for (size_t i = 0; i < autopsy->mentions.paths.count; i++)
        examine_loaded_object(autopsy, autopsy->mentions.paths.items[i]);
    plugins_list_all(autopsy->inquiry, autopsy->command.host, autopsy->verdict);
    unversioned_examine(autopsy->inquiry, autopsy->verdict, autopsy->status);
}

void autopsy_perform(struct inquiry *inquiry, struct verdict *verdict)
{
    static void (*const steps[])(struct autopsy *) = {
        examine_exec,         examine_programs, examine_loader_words,
        examine_wrapper_exec, examine_plugins,  examine_crash,
    };
    if (inquiry->argv.count == 0)
        return;
    struct autopsy autopsy = {
        .inquiry = inquiry, .verdict = verdict, .status = spawn_exit_status(inquiry->wait_status)};
    command_follow(&autopsy.command, inquiry, verdict);
    complaint_parse(&autopsy.complaints, inquiry->stderr_tail);
    for (size_t i = 0; i < COUNT_OF(steps) && !verdict_has_failure(verdict); i++)
        steps[i](&autopsy);
    complaint_destroy(autopsy.complaints);
    command_clear(&autopsy.command);
    list_clear(&autopsy.mentions.paths);
}
