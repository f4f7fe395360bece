/* Would it load, and what failed to load unnoticed? */
#include "diagnose/survey.h"

#include "common/file.h"
#include "common/text.h"
#include "diagnose/command.h"
#include "diagnose/dlopen_log.h"
#include "diagnose/elf.h"
#include "diagnose/exec.h"
#include "diagnose/explain.h"
#include "diagnose/plugins.h"
#include "diagnose/unversioned.h"
#include "diagnose/verdict.h"

#include <stdlib.h>

enum { LONGEST_LOG = 64 * 1024 * 1024, WARNING = 0 };

static void check_programs(const struct inquiry *inquiry, const struct command *command,
                           struct verdict *verdict)
{
    if (inquiry->argv.count)
        verdict_add(verdict, exec_examine(inquiry, inquiry->argv.items[0], 0));
    /* A wrapper may yet give the programs behind it what they lack. */
    for (size_t i = 0; i < command->count && !verdict_has_failure(verdict); i++)
        verdict_add_as(verdict, explain_trace(inquiry, &command->programs[i], true),
                       i == 0 ? STATUS_CANNOT_LOAD : WARNING);
}

static void check_object(const struct inquiry *inquiry, const struct trace *host, const char *name,
                         struct verdict *verdict)
{
    struct elf elf = elf_open(name);
    const bool is_program = *elf.interpreter && !*elf.soname;
    elf_close(&elf);
    struct trace trace = is_program ? trace_program(inquiry, name, name)
                                    : plugins_trace(inquiry, host, name, verdict);
    if (is_program)
        verdict_list_trace(verdict, &trace);
    if (inquiry->purpose != INQUIRY_LIBRARIES)
        verdict_add(verdict, is_program ? explain_trace(inquiry, &trace, true)
                                        : plugins_explain(inquiry, &trace, name));
    trace_clear(&trace);
}

/* The list grows on the way: Open MPI's components bring in UCX, and its modules the verbs. */
static void check_plugins(const struct inquiry *inquiry, const struct trace *host,
                          struct verdict *verdict)
{
    for (size_t library = 0; library < verdict->library_count; library++) {
        struct list paths = {0};
        plugins_of_library(inquiry, verdict->libraries[library].path, &paths);
        for (size_t i = 0; i < paths.count; i++) {
            struct trace plugin = plugins_trace(inquiry, host, paths.items[i], verdict);
            if (!plugins_is_for_absent_hardware(&plugin))
                verdict_add_as(verdict, plugins_explain(inquiry, &plugin, paths.items[i]), WARNING);
            trace_clear(&plugin);
        }
        list_clear(&paths);
    }
}

void survey_loading(const struct inquiry *inquiry, struct verdict *verdict)
{
    struct command command;
    command_trace(&command, inquiry, verdict);
    if (inquiry->purpose != INQUIRY_LIBRARIES)
        check_programs(inquiry, &command, verdict);
    const bool program_loads = !verdict_has_failure(verdict);
    for (size_t i = 0; i < inquiry->objects.count; i++)
        check_object(inquiry, command.host, inquiry->objects.items[i], verdict);
    if (inquiry->purpose == INQUIRY_LOAD_WITH_PLUGINS && program_loads)
        check_plugins(inquiry, command.host, verdict);
    if (inquiry->purpose != INQUIRY_LIBRARIES)
        unversioned_examine(inquiry, verdict);
    command_clear(&command);
}

/* NULL if the file opens after all, as one does that was only probed for with RTLD_NOLOAD. */
static struct finding *explain_dlopen(const struct inquiry *inquiry, const struct trace *host,
                                      const struct failed_dlopen *failure)
{
    struct trace plugin = trace_plugin(inquiry, host, failure->file);
    struct finding *findings = failure->complaint
                                   ? explain_complaint(inquiry, &plugin, failure->complaint)
                               : plugin.root ? explain_trace(inquiry, &plugin, false)
                                             : plugins_explain(inquiry, &plugin, failure->file);
    for (struct finding *finding = findings; finding; finding = finding->next) {
        text_replace(&finding->stage, text_copy("plugin"));
        text_replace(&finding->message,
                     text_format("dlopen failed in %s: %s", text_base_name(failure->caller),
                                 finding->message));
        finding_as_warning(finding);
    }
    trace_clear(&plugin);
    return findings;
}

void survey_dlopen_logs(const struct inquiry *inquiry, struct verdict *verdict)
{
    struct failed_dlopen *failures = NULL;
    for (size_t i = 0; i < inquiry->objects.count; i++) {
        struct buffer log = {0};
        file_read(inquiry->objects.items[i], LONGEST_LOG, &log);
        dlopen_log_parse(&failures, buffer_text(&log));
        buffer_clear(&log);
    }
    struct command command;
    struct verdict unwanted = {0};
    command_trace(&command, inquiry, &unwanted);
    for (const struct failed_dlopen *failure = failures; failure; failure = failure->next)
        finding_append(&verdict->findings, explain_dlopen(inquiry, command.host, failure));
    verdict_clear(&unwanted);
    command_clear(&command);
    dlopen_log_destroy(failures);
}
