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
    for (size_t i = 0; i < command->count && !verdict_has_failure(verdict); i++) {
        /* A wrapper may not run all that it names, or may yet supply what they lack. */
        const struct trace *program = &command->programs[i];
        const bool is_certain = i == 0 || (program == command->host && !command->may_change_path);
        verdict_add_as(verdict, explain_trace(inquiry, program, true),
                       is_certain ? STATUS_CANNOT_LOAD : WARNING);
    }
}

/* An object is a further program, or else something that the program opens. */
static void check_object(const struct inquiry *inquiry, const struct trace *host, const char *name,
                         struct verdict *verdict)
{
    struct elf elf = elf_open(name);
    const bool is_program = elf_is_program(&elf);
    elf_close(&elf);
    struct trace trace = is_program ? trace_program(inquiry, name, name)
                                    : plugins_trace(inquiry, host, NULL, name, verdict);
    verdict_list_trace(verdict, &trace);
    if (inquiry->purpose != INQUIRY_LIBRARIES)
        verdict_add(verdict, is_program ? explain_trace(inquiry, &trace, true)
                                        : plugins_explain(inquiry, &trace, name, true));
    trace_clear(&trace);
}

/* Where no complaint is wanted, one run of the loader serves all the shared objects. */
static void list_objects(const struct inquiry *inquiry, const struct trace *host,
                         struct verdict *verdict)
{
    struct list shared = {0};
    for (size_t i = 0; i < inquiry->objects.count; i++) {
        const char *name = inquiry->objects.items[i];
        struct elf elf = elf_open(name);
        if (elf_is_program(&elf))
            check_object(inquiry, host, name, verdict);
        else if (elf.dynamic.left || !file_exists(name))
            list_add(&shared, name);
        elf_close(&elf);
    }
    struct trace all = trace_plugins(inquiry, host, &shared);
    verdict_list_trace(verdict, &all);
    trace_clear(&all);
    list_clear(&shared);
}

void survey_loading(struct inquiry *inquiry, struct verdict *verdict)
{
    /* To the loader a bare name is a soname; to the user it is a file, if there is one. */
    for (char **name = inquiry->objects.items; name && *name; name++)
        if (file_exists(*name))
            text_replace(name, text_join_path(inquiry->directory, *name));
    struct command command;
    command_trace(&command, inquiry, verdict);
    if (inquiry->purpose == INQUIRY_LIBRARIES) {
        list_objects(inquiry, command.host, verdict);
    } else {
        check_programs(inquiry, &command, verdict);
        const bool program_loads = !verdict_has_failure(verdict);
        for (size_t i = 0; i < inquiry->objects.count; i++)
            check_object(inquiry, command.host, inquiry->objects.items[i], verdict);
        if (inquiry->purpose == INQUIRY_LOAD_WITH_PLUGINS && program_loads)
            plugins_check_all(inquiry, command.host, verdict);
        unversioned_examine(inquiry, verdict, WARNING);
    }
    command_clear(&command);
}

/* NULL if the file opens after all, as one does that was only probed for with RTLD_NOLOAD. */
static struct finding *explain_dlopen(const struct inquiry *inquiry, const struct trace *host,
                                      const struct failed_dlopen *failure)
{
    struct verdict unwanted = {0};
    struct trace plugin = plugins_trace(inquiry, host, NULL, failure->file, &unwanted);
    /* The log knows best which symbol was out of reach, but cannot tell a bad file from none. */
    struct finding *findings = NULL;
    if (!failure->complaint || failure->complaint->kind == COMPLAINT_MISSING)
        findings = plugins_explain(inquiry, &plugin, failure->file, false);
    if (failure->complaint && !findings)
        findings = explain_complaint(inquiry, &plugin, failure->complaint);
    for (struct finding *finding = findings; finding; finding = finding->next) {
        text_replace(&finding->stage, text_copy("plugin"));
        text_replace(&finding->message,
                     text_format("dlopen failed in %s: %s", text_base_name(failure->caller),
                                 finding->message));
        finding_as_warning(finding);
    }
    trace_clear(&plugin);
    verdict_clear(&unwanted);
    return findings;
}

void survey_dlopen_logs(struct inquiry *inquiry, struct verdict *verdict)
{
    struct dlopen_log log = {0};
    for (size_t i = 0; i < inquiry->objects.count; i++) {
        struct buffer text = {0};
        file_read(inquiry->objects.items[i], LONGEST_LOG, &text);
        dlopen_log_parse(&log, buffer_text(&text));
        buffer_clear(&text);
    }
    /* What did open shows where to look for a symbol that was out of reach. */
    list_clear(&inquiry->objects);
    list_extend(&inquiry->objects, log.opened.items);
    struct command command;
    command_trace(&command, inquiry, verdict);
    for (const struct failed_dlopen *failure = log.failures; failure; failure = failure->next)
        finding_append(&verdict->findings, explain_dlopen(inquiry, command.host, failure));
    command_clear(&command);
    dlopen_log_clear(&log);
}
