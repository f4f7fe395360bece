/* Reading the options: first the variables, then the command line, which overrides them, then the
 * app file if there is one. */
#include "launcher/options/options.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/options/app_file.h"
#include "launcher/options/options_take.h"
#include "launcher/options/text_file.h"
#include "pmi/world.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static int refuse_option(const char *argument, const char *name, struct error *error)
{
    const int length = (int)strcspn(argument, "=");
    if (options_refusal(name))
        return error_set(error, "%.*s is not supported: %s", length, argument,
                         options_refusal(name));
    char *nearest = options_nearest(name);
    error_set(error, "unknown option %.*s; the nearest is %s, and --help lists all",
              length < 80 ? length : 80, argument, nearest);
    free(nearest);
    return -1;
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

/* Takes an option's value from behind its = or from the words at *next. NULL if it is missing. */
static char *read_value(const struct option *option, const char *attached, char *const **next)
{
    const char *value = attached ? attached : **next ? *(*next)++ : NULL;
    if (!value || !(option->flags & OPTION_PAIR) || strchr(value, '='))
        return value && *value ? text_copy(value) : NULL;
    return **next ? text_format("%s=%s", value, *(*next)++) : NULL;
}

/* Reads the option at *next, and moves past it and its value. */
static int read_option(struct reading *reading, char *const **next)
{
    const char *argument = *(*next)++;
    const char *start = argument + (text_starts(argument, "--") ? 2 : 1);
    const char *attached = text_after(start, "=");
    const int length = (int)strcspn(argument, "=");
    char *name = text_copy_part(start, strcspn(start, "="));
    const struct option *option = options_find(name);
    char *value = option && option->value ? read_value(option, attached, next) : NULL;
    int result = 0;
    if (!option)
        result = refuse_option(argument, name, reading->error);
    else if (option->value && !value)
        result =
            error_set(reading->error, "%.*s needs a value: %s", length, argument, option->value);
    else if (!option->value && attached && option != options_find("help"))
        result = error_set(reading->error, "%.*s takes no value", length, argument);
    else if (check_agreement(reading, option, value) < 0 ||
             option->take(reading, option, value ? value : option->detail) < 0)
        result = error_prefix(reading->error, "%.*s", length, argument);
    free(value);
    free(name);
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
    if (program ? !*program : options->mode != MODE_CHECK || options->section_count > 0)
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
    const enum forwarding_choice own = reading->section_forwarding;
    reading->sections_forwarding[own]++;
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
        for (next += text_equal(*next, "--"); *next && !text_equal(*next, ":"); next++)
            list_add(&reading->section.argv, *next);
        if (close_section(reading) < 0)
            return -1;
    } while (*next && *++next);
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

/* By the name in $PWD if that is true: the path behind a link may differ on other nodes. */
static char *current_directory(const struct list *environment)
{
    const char *named = environment_get(environment, "PWD");
    struct stat there;
    struct stat here;
    if (named && *named == '/' && stat(named, &there) == 0 && stat(".", &here) == 0 &&
        there.st_dev == here.st_dev && there.st_ino == here.st_ino)
        return text_copy(named);
    return getcwd(NULL, 0);
}

static int settle_directories(struct reading *reading)
{
    char *current = current_directory(reading->environment);
    const int cause = errno;
    int result = 0;
    for (size_t i = 0; i < reading->options.section_count && result == 0; i++) {
        char **directory = &reading->options.sections[i].directory;
        const char *given = *directory ? *directory : reading->common_directory;
        if (current || (given && *given == '/'))
            text_replace(directory, text_join_path(current ? current : "", given ? given : "."));
        else
            result =
                error_set(reading->error, "cannot name the current directory: %s", strerror(cause));
    }
    free(current);
    return result;
}

static int settle_ssh_command(struct reading *reading)
{
    struct list *command = &reading->options.ssh_command;
    const char *program = reading->ssh_program ? reading->ssh_program : "ssh";
    if (access(program, X_OK) == 0) /* a path may hold blanks */
        list_add(command, program);
    else if (text_file_words(program, command, reading->error) < 0)
        return error_prefix(reading->error, "the command for ssh");
    /* Open MPI takes alternatives, as in "ssh : rsh". */
    while (list_contains(command, ":"))
        list_remove(command, command->count - 1);
    if (command->count == 0)
        return error_set(reading->error, "the command for ssh is empty");
    if (reading->ssh_arguments &&
        text_file_words(reading->ssh_arguments, command, reading->error) < 0)
        return error_prefix(reading->error, "the arguments for ssh");
    return 0;
}

static int settle_forwarding(struct reading *reading)
{
    size_t *counts = reading->sections_forwarding;
    counts[reading->job_forwarding == FORWARD_NAMED ? FORWARD_NAMED : FORWARD_ALL] +=
        counts[FORWARD_UNSAID];
    if (counts[FORWARD_NAMED] && counts[FORWARD_ALL])
        return error_set(reading->error, "-envall, -envnone and -envlist must agree for every "
                                         "program on whether the rest is forwarded");
    reading->options.forward_only_named = counts[FORWARD_NAMED] > 0;
    return 0;
}

/* A variable gives way to any option that answers the same question. */
static void drop_fallbacks(struct reading *reading)
{
    struct policy *policy = &reading->options.policy;
    const bool count_is_typed = policy->per_node && !reading->per_node_is_fallback;
    if (reading->mapping_is_fallback &&
        (policy->rank_file || (count_is_typed && policy->per_object))) {
        policy->mapping = MAP_BY_SLOT;
        policy->per_object = 0;
        policy->width = policy->rank_file ? 0 : policy->width;
    }
    if (!count_is_typed && (policy->per_object || policy->rank_file))
        policy->per_node = 0;
}

static int settle(struct reading *reading)
{
    struct options *options = &reading->options;
    uint64_t ranks = 0;
    for (size_t i = 0; i < options->section_count; i++)
        ranks += options->sections[i].count;
    if (ranks > MOST_RANKS)
        return error_set(reading->error, "a job has at most %d ranks", MOST_RANKS);
    drop_fallbacks(reading);
    if (reading->needs_check && options->mode != MODE_CHECK)
        return error_set(reading->error, "--check-object needs --check");
    if (reading->time_stamps)
        text_replace(&options->label,
                     text_format("%%t%s", options->label ? options->label : "<%s>:"));
    if (settle_forwarding(reading) < 0 || settle_directories(reading) < 0 ||
        settle_ssh_command(reading) < 0)
        return -1;
    return policy_settle(&options->policy, reading->error);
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
    int result = read_sections(&reading, argv + (*argv != NULL), error);
    if (result == 0 && reading.app_file && !only_informs(&reading))
        result = read_app_file(&reading);
    if (result == 0 && !only_informs(&reading))
        result = variables_failed ? -1 : settle(&reading);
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
