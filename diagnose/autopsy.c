/* Explaining a process that failed. The steps follow its life: the exec, the loading of the
 * program, a wrapper's exec, the opening of plug-ins, a crash. The first that finds a cause ends
 * the search. A finding needs the process's own words or the loader's proof, never a status alone.
 */
#include "diagnose/autopsy.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/command.h"
#include "diagnose/elf.h"
#include "diagnose/exec.h"
#include "diagnose/explain.h"
#include "diagnose/plugins.h"
#include "diagnose/search.h"
#include "diagnose/unversioned.h"
#include "diagnose/verdict.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OBJECTS = 16, STATUS_VERSION_NOT_FOUND = 1 };

struct autopsy {
    const struct inquiry *inquiry;
    struct verdict *verdict;
    int status;
    struct command command;
    struct complaint *complaints; /* from its stderr */
    struct list loaded;           /* the shared objects of a backtrace */
    struct list mentioned;        /* the others that its stderr names */
};

/* A shell passes its child's signal on as 128 + n. */
static bool died_of(const struct autopsy *autopsy, int signal_number)
{
    return autopsy->status == STATUS_SIGNAL_BASE + signal_number;
}

/* With the first program, the trace had the process's very environment and is proof. */
static void examine_first_program(struct autopsy *autopsy)
{
    if (autopsy->command.count)
        verdict_add(autopsy->verdict,
                    explain_trace(autopsy->inquiry, &autopsy->command.programs[0], false));
}

/* "PROGRAM: error while loading ..." names the real program behind any wrapper. Only what the
 * loader said then is reported, as the wrapper may have supplied what our trace lacks. */
static void examine_loader_words(struct autopsy *autopsy)
{
    for (const struct complaint *one = autopsy->complaints; one; one = one->next) {
        if (!*one->program && one->kind != COMPLAINT_CPU)
            continue;
        const struct trace none = {0};
        const struct trace *trace =
            command_program(&autopsy->command, autopsy->inquiry, one->program);
        if (*one->user && (trace ? !trace_find(trace, one->user) : one->kind == COMPLAINT_VERSION))
            continue; /* a plug-in's complaint */
        if (trace)
            verdict_list_trace(autopsy->verdict, trace);
        const bool was_fatal =
            one->kind == COMPLAINT_VERSION && autopsy->status == STATUS_VERSION_NOT_FOUND;
        verdict_add_as(autopsy->verdict,
                       explain_complaint(autopsy->inquiry, trace ? trace : &none, one),
                       was_fatal ? STATUS_CANNOT_LOAD : autopsy->status);
    }
}

/* A wrapper may hide stderr, and a truncated library kills without a word. */
static void examine_silent_programs(struct autopsy *autopsy)
{
    const bool is_silent = autopsy->status == STATUS_CANNOT_LOAD && !*autopsy->inquiry->stderr_tail;
    for (size_t i = 1; i < autopsy->command.count; i++) {
        const struct trace *trace = &autopsy->command.programs[i];
        for (const struct complaint *one = trace->complaints; one; one = one->next)
            if ((one->kind == COMPLAINT_UNUSABLE && died_of(autopsy, SIGBUS)) ||
                (one->kind <= COMPLAINT_UNUSABLE && is_silent))
                verdict_add(autopsy->verdict, explain_complaint(autopsy->inquiry, trace, one));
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

static bool is_shared_object(const char *path)
{
    struct elf elf = elf_open(path);
    const bool result = elf.dynamic.left && !*elf.interpreter;
    elf_close(&elf);
    return result || (text_ends(path, ".so") && file_exists(path));
}

/* Adds the file that a word of stderr stands for, if it is a shared object. */
static void resolve_mention(const struct autopsy *autopsy, const char *word, struct list *paths)
{
    const struct inquiry *inquiry = autopsy->inquiry;
    const int stem = (int)strlen(word) - (text_ends(word, ".la") ? 3 : 0);
    char *name = strstr(word, ".so") || is_shared_object(word) ? text_copy(word)
                                                               : text_format("%.*s.so", stem, word);
    struct list candidates = {0};
    list_adopt(&candidates, text_join_path(inquiry->directory, name));
    if (!strchr(name, '/')) {
        struct search search = search_create(inquiry, autopsy->command.host, NULL);
        const struct place *place = search_sound_copy(&search, name);
        if (place)
            list_adopt(&candidates, text_join_path(place->directory, name));
        search_clear(&search);
        for (size_t i = 0; i < autopsy->verdict->library_count; i++)
            plugins_of_library(inquiry, autopsy->verdict->libraries[i].path, &candidates);
    }
    for (size_t i = 0; i < candidates.count && paths->count < MOST_OBJECTS; i++) {
        if (text_equal(text_base_name(candidates.items[i]), text_base_name(name)) &&
            is_shared_object(candidates.items[i])) {
            list_add_unique(paths, candidates.items[i]);
            break;
        }
    }
    list_clear(&candidates);
    free(name);
}

static void gather_mentions(struct autopsy *autopsy)
{
    struct list frames = {0};
    struct list others = {0};
    complaint_mentions(autopsy->inquiry->stderr_tail, &frames, &others);
    for (size_t i = 0; i < frames.count; i++)
        resolve_mention(autopsy, frames.items[i], &autopsy->loaded);
    for (size_t i = 0; i < others.count; i++)
        resolve_mention(autopsy, others.items[i], &autopsy->mentioned);
    list_clear(&frames);
    list_clear(&others);
}

/* A process that crashed had got past whatever plug-in it failed to open. */
static void add_plugin_findings(struct autopsy *autopsy, struct finding *findings)
{
    const bool crashed = autopsy->status > STATUS_SIGNAL_BASE &&
                         autopsy->status < STATUS_SIGNAL_BASE + NSIG &&
                         !died_of(autopsy, SIGABRT) && !died_of(autopsy, SIGBUS);
    for (struct finding *finding = findings; finding; finding = finding->next)
        text_replace(&finding->stage, text_copy("plugin"));
    verdict_add_as(autopsy->verdict, findings, crashed ? 0 : autopsy->status);
}

/* dlerror names what is missing, but not always the plug-in that misses it. Allocated, or NULL. */
static char *find_plugin(const struct autopsy *autopsy, const struct complaint *complaint)
{
    const struct inquiry *inquiry = autopsy->inquiry;
    struct list paths = {0};
    list_extend(&paths, autopsy->mentioned.items);
    list_extend(&paths, autopsy->command.objects.items);
    struct search search = search_create(inquiry, autopsy->command.host, NULL);
    char *dependant = *complaint->user
                          ? text_copy(complaint->user)
                          : search_dependant(&search, text_base_name(complaint->object));
    if (dependant)
        list_adopt(&paths, dependant);
    char *found = NULL;
    for (size_t i = 0; i < paths.count && !found; i++) {
        struct trace plugin = trace_plugin(inquiry, autopsy->command.host, paths.items[i]);
        if (plugin.root && complaint_find(plugin.complaints, complaint))
            found = text_copy(paths.items[i]);
        trace_clear(&plugin);
    }
    search_clear(&search);
    list_clear(&paths);
    return found;
}

static void examine_dlerror(struct autopsy *autopsy, const struct complaint *complaint)
{
    const struct inquiry *inquiry = autopsy->inquiry;
    const struct trace *host = autopsy->command.host;
    char *path = find_plugin(autopsy, complaint);
    struct trace plugin =
        path ? plugins_trace(inquiry, host, path, autopsy->verdict) : (struct trace){0};
    add_plugin_findings(autopsy, explain_complaint(inquiry, path ? &plugin : host, complaint));
    trace_clear(&plugin);
    free(path);
}

static void examine_plugins(struct autopsy *autopsy)
{
    const struct inquiry *inquiry = autopsy->inquiry;
    gather_mentions(autopsy);
    bool has_dlerror = false;
    for (const struct complaint *one = autopsy->complaints; one; one = one->next) {
        if (one->kind != COMPLAINT_PRELOAD) {
            examine_dlerror(autopsy, one);
            has_dlerror = true;
        }
    }
    /* With no reason given, or libltdl's false "file not found", the files must speak. */
    for (size_t i = 0; i < autopsy->mentioned.count; i++) {
        const char *path = autopsy->mentioned.items[i];
        struct trace plugin = plugins_trace(inquiry, autopsy->command.host, path, autopsy->verdict);
        if (!has_dlerror && !list_contains(&autopsy->loaded, path))
            add_plugin_findings(autopsy, plugins_explain(inquiry, &plugin, path));
        trace_clear(&plugin);
    }
}

/* Lists an object that was in the process, and a library that it uses without saying so. */
static void list_loaded_object(struct autopsy *autopsy, const char *path)
{
    const struct inquiry *inquiry = autopsy->inquiry;
    struct trace plugin = plugins_trace(inquiry, autopsy->command.host, path, autopsy->verdict);
    if (plugin.root && plugin.complaints && plugin.complaints->kind == COMPLAINT_SYMBOL) {
        struct search search = search_create(inquiry, &plugin, &plugin.objects[plugin.root]);
        char *definer = search_definer(&search, plugin.complaints->detail);
        if (definer)
            verdict_list(autopsy->verdict, definer, definer);
        free(definer);
        search_clear(&search);
    }
    trace_clear(&plugin);
}

static void examine_crash(struct autopsy *autopsy)
{
    if (!died_of(autopsy, SIGSEGV) && !died_of(autopsy, SIGBUS) && !died_of(autopsy, SIGABRT))
        return;
    const struct list *lists[] = {&autopsy->loaded, &autopsy->mentioned, &autopsy->command.objects};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            list_loaded_object(autopsy, lists[list]->items[i]);
    unversioned_examine(autopsy->inquiry, autopsy->verdict);
    const int signal_number = autopsy->status - STATUS_SIGNAL_BASE;
    for (struct finding *finding = autopsy->verdict->findings; finding; finding = finding->next) {
        if (!text_equal(finding->kind, "symbol-unversioned"))
            continue;
        finding->status = autopsy->status;
        text_replace(&finding->message,
                     text_format("killed by %s (%s); %s", spawn_signal_name(signal_number),
                                 strsignal(signal_number), finding->message));
    }
}

void autopsy_perform(const struct inquiry *inquiry, struct verdict *verdict)
{
    static void (*const steps[])(struct autopsy *) = {
        examine_first_program,   examine_loader_words, examine_wrapper_exec,
        examine_silent_programs, examine_plugins,      examine_crash,
    };
    if (inquiry->argv.count == 0)
        return;
    struct autopsy autopsy = {
        .inquiry = inquiry, .verdict = verdict, .status = spawn_exit_status(inquiry->wait_status)};
    command_trace(&autopsy.command, inquiry, verdict);
    complaint_parse(&autopsy.complaints, inquiry->stderr_tail);
    if (inquiry->exec_errno)
        verdict_add(verdict, exec_examine(inquiry, inquiry->argv.items[0], inquiry->exec_errno));
    for (size_t i = 0; i < COUNT_OF(steps) && !verdict_has_failure(verdict); i++)
        steps[i](&autopsy);
    for (struct finding *finding = verdict->findings; finding; finding = finding->next)
        if (finding->status && *inquiry->stderr_tail)
            finding_quote(finding, inquiry->stderr_tail);
    complaint_destroy(autopsy.complaints);
    command_clear(&autopsy.command);
    list_clear(&autopsy.loaded);
    list_clear(&autopsy.mentioned);
}
