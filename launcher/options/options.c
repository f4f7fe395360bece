/* Reading the options: first the variables, then the command line, which overrides them, then the
 * app file if there is one. */
#include "launcher/options/options.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/options/app_file.h"
#include "launcher/options/options_settle.h"
#include "launcher/options/options_take.h"
#include "launcher/options/unknown_option.h"
#include "pmi/world.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SSH_WINDOW = 64, DEFAULT_START_TIMEOUT = 30, DEFAULT_NODE_TIMEOUT = 120 };

static bool only_informs(const struct reading *reading)
{
    return reading->options.mode == MODE_HELP || reading->options.mode == MODE_VERSION;
}

static int read_variables(struct reading *reading, const struct option *option)
{
    struct list names = {0};
    list_split(&names, option->variables, " ");
    int result = 0;
    for (size_t i = 0; i < names.count; i++) {
        const char *value = environment_get(reading->environment, names.items[i]);
        /* Slurm sets that one as the other launchers' arguments for srun. */
        if (!value || !*value || text_equal(value, "--external-launcher"))
            continue;
        if (take_setting(reading, option, value) < 0)
            result = error_prefix(reading->error, "%s", names.items[i]);
        break;
    }
    list_clear(&names);
    return result;
}

/* An option for the whole job would silently lose one of two values. */
static int check_agreement(struct reading *reading, const struct option *option, const char *value)
{
    if (!option->value || (option->flags & (OPTION_PER_PROGRAM | OPTION_REPEATS)))
        return 0;
    struct earlier *earlier = &reading->earlier[option - options_table];
    if (earlier->value && earlier->section != reading->options.section_count &&
        !text_equal(earlier->value, value))
        return error_set(reading->error, "it holds for the whole job, and was '%.80s' before",
                         earlier->value);
    text_replace(&earlier->value, text_copy(value));
    earlier->section = reading->options.section_count;
    return 0;
}

/* Moves past the word at *next, unless that is the NULL at the end. */
static const char *next_word(char *const **next)
{
    return **next ? *(*next)++ : NULL;
}

/* Takes an option's value from behind its = or from the words at *next. NULL if it is missing. */
static char *read_value(const struct option *option, const char *attached, char *const **next)
{
    const char *value = attached ? attached : next_word(next);
    if (value && (option->flags & OPTION_PAIR) && !strchr(value, '=')) {
        const char *second = next_word(next);
        return second ? text_format("%s=%s", value, second) : NULL;
    }
    return value && *value ? text_copy(value) : NULL;
}

/* Reads the option at *next, and moves past it and its value. */
static int read_option(struct reading *reading, char *const **next)
{
    const char *argument = next_word(next);
    const char *attached = text_after(argument, "=");
    char *typed = text_copy_part(argument, strcspn(argument, "="));
    const char *name = typed + (text_starts(typed, "--") ? 2 : 1);
    const struct option *option = options_find(name);
    char *value = option && option->value ? read_value(option, attached, next) : NULL;
    int result = 0;
    if (!option)
        result = unknown_option_refuse(typed, name, reading->error);
    else if (option->value && !value)
        result = error_set(reading->error, "%s needs a value: %s", typed, option->value);
    else if (!option->value && attached && option != options_find("help"))
        result = error_set(reading->error, "%s takes no value", typed);
    else if (check_agreement(reading, option, value) < 0 ||
             option->take(reading, option, value ? value : option->detail) < 0)
        result = error_prefix(reading->error, "%s", typed);
    free(value);
    free(typed);
    return result;
}

static bool is_assignment(const char *word)
{
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || word[length] == '_')
        length++;
    return length > 0 && word[length] == '=';
}

static void clear_section(struct section *section)
{
    list_clear(&section->argv);
    list_clear(&section->environment);
    free(section->directory);
    free(section->hosts);
    free(section->host_file);
    *section = (struct section){0};
}

static void move_text(char **to, char **from)
{
    if (*from)
        text_replace(to, *from);
    *from = NULL;
}

/* Makes the section's host file the job's. Like any option, it overrides MINIRUN_HOSTS. */
static void share_host_file(struct reading *reading)
{
    const bool hosts_are_typed = reading->earlier[options_find("hosts") - options_table].value;
    if (reading->section.host_file && !hosts_are_typed && !reading->in_app_file)
        text_replace(&reading->options.hosts, NULL);
    move_text(&reading->options.host_file, &reading->section.host_file);
}

static int close_section(struct reading *reading)
{
    struct options *options = &reading->options;
    struct section *section = &reading->section;
    const char *program = section->argv.count ? section->argv.items[0] : NULL;
    const bool may_lack_program = options->mode == MODE_CHECK && options->section_count == 0;
    if (program ? !*program : !may_lack_program)
        return error_set(reading->error, "no program to run; see --help");
    if (program && is_assignment(program))
        return error_set(reading->error,
                         "%.*s=... stands where the program should; put -x before it",
                         (int)environment_name_length(program), program);
    if (options->section_count == MOST_RANKS)
        return error_set(reading->error, "a job has at most %d ranks", MOST_RANKS);
    if (options->section_count == 0 && !(reading->in_app_file && options->host_file))
        share_host_file(reading);
    if (text_equal(section->host_file, options->host_file))
        text_replace(&section->host_file, NULL);
    for (size_t i = 0; i < reading->common_environment.count; i++)
        if (!environment_get(&section->environment, reading->common_environment.items[i]))
            list_add(&section->environment, reading->common_environment.items[i]);
    reading->chosen_by_a_section[reading->section_forwarding] = true;
    reading->section_forwarding = FORWARD_UNSAID;
    options->sections = memory_grow(options->sections, options->section_count, sizeof *section);
    options->sections[options->section_count++] = *section;
    *section = (struct section){0};
    return 0;
}

/* Reads a command line, or a line of an app file. */
static int read_sections(void *context, char *const *next, struct error *error)
{
    struct reading *reading = context;
    do {
        while (*next && **next == '-' && !text_equal(*next, "--") && !only_informs(reading))
            if (read_option(reading, &next) < 0)
                return -1;
        if (only_informs(reading))
            return 0;
        if (reading->app_file && (*next || reading->in_app_file || reading->options.section_count))
            return error_set(error, "an app file must be the only source of programs");
        if (reading->app_file)
            return 0;
        if (text_equal(*next, "--"))
            next++;
        for (const char *word; (word = next_word(&next)) && !text_equal(word, ":");)
            list_add(&reading->section.argv, word);
        if (close_section(reading) < 0)
            return -1;
    } while (*next);
    return 0;
}

/* What the command line says of a program holds for all those in the file. */
static int read_app_file(struct reading *reading)
{
    struct section *common = &reading->section;
    if (common->count)
        return error_set(reading->error, "-n belongs on the lines of the app file");
    share_host_file(reading);
    move_text(&reading->options.hosts, &common->hosts);
    move_text(&reading->common_directory, &common->directory);
    reading->common_environment = common->environment;
    common->environment = (struct list){0};
    if (reading->section_forwarding != FORWARD_UNSAID)
        reading->job_forwarding = reading->section_forwarding;
    reading->section_forwarding = FORWARD_UNSAID;
    char *path = reading->app_file;
    reading->app_file = NULL;
    reading->in_app_file = true;
    int result = app_file_read(path, read_sections, reading, reading->error);
    if (result == 0 && reading->options.section_count == 0 && !only_informs(reading))
        result = error_set(reading->error, "%s names no program", path);
    free(path);
    return result;
}

static void clear_reading(struct reading *reading)
{
    for (size_t i = 0; i < options_table_size; i++)
        free(reading->earlier[i].value);
    free(reading->earlier);
    clear_section(&reading->section);
    list_clear(&reading->common_environment);
    free(reading->common_directory);
    free(reading->app_file);
    free(reading->ssh_program);
    free(reading->ssh_arguments);
}

int options_read(struct options *options, char *const *argv, const struct list *environment,
                 struct error *error)
{
    struct reading reading = {.options = {.ssh_window = DEFAULT_SSH_WINDOW,
                                          .start_timeout = DEFAULT_START_TIMEOUT,
                                          .node_timeout = DEFAULT_NODE_TIMEOUT},
                              .environment = environment,
                              .error = error,
                              .from_environment = true};
    reading.earlier = memory_new(options_table_size, sizeof *reading.earlier);
    /* A bad variable is reported last, so that it hides neither --help nor --report-json. */
    bool variables_failed = false;
    for (size_t i = 0; i < options_table_size; i++)
        variables_failed |= read_variables(&reading, &options_table[i]) < 0;
    reading.from_environment = false;
    next_word(&argv); /* minirun's own name */
    int result = read_sections(&reading, argv, error);
    if (result == 0 && reading.app_file && !only_informs(&reading))
        result = read_app_file(&reading);
    if (result == 0 && !only_informs(&reading))
        result = variables_failed ? -1 : options_settle(&reading);
    *options = reading.options;
    clear_reading(&reading);
    return result;
}

void options_clear(struct options *options)
{
    for (size_t i = 0; i < options->section_count; i++)
        clear_section(&options->sections[i]);
    void *const allocated[] = {options->sections,
                               options->hosts,
                               options->host_file,
                               options->prefix,
                               options->node_install,
                               options->tm_library,
                               options->interfaces,
                               options->label,
                               options->report_json,
                               options->trace_file,
                               options->output_files[STREAM_STDOUT],
                               options->output_files[STREAM_STDERR]};
    for (size_t i = 0; i < COUNT_OF(allocated); i++)
        free(allocated[i]);
    list_clear(&options->exports);
    list_clear(&options->daemon_exports);
    list_clear(&options->ssh_command);
    list_clear(&options->check_objects);
    list_clear(&options->ship_files);
    policy_clear(&options->policy);
    finding_destroy(options->warnings);
    *options = (struct options){0};
}
