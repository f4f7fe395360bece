/* Reading the options: first the environment variables, then the command line, which overrides
 * them, then the app file if there is one. A last step checks the options against each other. */
#include "launcher/options/options.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/options/agents.h"
#include "launcher/options/app_file.h"
#include "launcher/options/help.h"
#include "launcher/options/mca.h"
#include "launcher/options/options_take.h"
#include "launcher/options/peer_options.h"
#include "launcher/text/text_file.h"
#include "protocol/timeouts.h"
#include "protocol/world.h"

#include <ctype.h>
#include <errno.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_SSH_WINDOW = 64 };

static bool wants_help(const struct parser *parser)
{
    return parser->options.mode == MODE_HELP || parser->options.mode == MODE_VERSION;
}

static int read_variables(struct parser *parser, const struct option_spec *option)
{
    struct list names = {0};
    list_split(&names, option->variables, " ");
    int result = 0;
    for (size_t i = 0; i < names.count; i++) {
        const char *value = environment_get(parser->environment, names.items[i]);
        /* Slurm sets this value, for other launchers to pass to srun. */
        if (!value || !*value || text_equal(value, "--external-launcher"))
            continue;
        if (take_from_variable(parser, option, value) < 0)
            result = error_prefix(parser->error, "%s", names.items[i]);
        break;
    }
    list_clear(&names);
    return result;
}

/* An option for the whole job would silently lose one of two values. */
static int check_agreement(struct parser *parser, const struct option_spec *option,
                           const char *value)
{
    if (!option->value || (option->flags & (OPTION_PER_PROGRAM | OPTION_REPEATS)))
        return 0;
    struct earlier *earlier = &parser->earlier[option - options_table];
    if (earlier->value && earlier->app_index != parser->options.app_count &&
        !text_equal(earlier->value, value))
        return error_set(parser->error, "it holds for the whole job, and was '%.80s' before",
                         earlier->value);
    text_replace(&earlier->value, text_copy(value));
    earlier->app_index = parser->options.app_count;
    return 0;
}

/* Moves past the word at *next, unless that is the NULL at the end. */
static const char *next_word(char *const **next)
{
    return **next ? *(*next)++ : NULL;
}

/* Takes an option's value from behind its = or from the words at *next. NULL if it is missing. */
static char *read_value(const struct option_spec *option, const char *attached, char *const **next)
{
    const char *value = attached ? attached : next_word(next);
    if (value && (option->flags & OPTION_PAIR) && !strchr(value, '=')) {
        const char *second = next_word(next);
        return second ? text_format("%s=%s", value, second) : NULL;
    }
    return value && *value ? text_copy(value) : NULL;
}

/* Reads an option that is not in minirun's own table. */
static int read_peer_option(struct parser *parser, const char *typed, const char *name,
                            const char *attached, char *const **next)
{
    const struct peer_option *option = peer_options_find(name);
    if (!option)
        return help_refuse_option(typed, name, parser->error);
    if (option->treatment == PEER_REFUSED)
        return error_set(parser->error, "%s is not supported: %s", typed, option->reason);
    if (option->value && !attached && !next_word(next))
        return error_set(parser->error, "%s needs a value: %s", typed, option->value);
    if (!option->value && attached)
        return error_set(parser->error, "%s takes no value", typed);
    if (option->treatment == PEER_IGNORED)
        take_warning(parser, finding_create(STAGE_USAGE, FINDING_UNUSED_SETTING, typed,
                                            "%s is ignored: %s", typed, option->reason));
    return 0;
}

/* Reads the option at *next, and moves past it and its value. */
static int read_option(struct parser *parser, char *const **next)
{
    const char *argument = next_word(next);
    const char *attached = text_after(argument, "=");
    char *typed = text_copy_part(argument, strcspn(argument, "="));
    const char *name = typed + (text_starts(typed, "--") ? 2 : 1);
    const struct option_spec *option = options_find(name);
    char *value = option && option->value ? read_value(option, attached, next) : NULL;
    int result = 0;
    if (!option)
        result = read_peer_option(parser, typed, name, attached, next);
    else if (option->value && !value)
        result = error_set(parser->error, "%s needs a value: %s", typed, option->value);
    else if (!option->value && attached && option != options_find("help"))
        result = error_set(parser->error, "%s takes no value", typed);
    else if (check_agreement(parser, option, value) < 0 ||
             take_value(parser, option, value ? value : option->detail) < 0)
        result = error_prefix(parser->error, "%s", typed);
    if (option)
        parser->given[option->field] = true;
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

static void clear_app(struct app_options *app)
{
    list_clear(&app->argv);
    list_clear(&app->environment);
    free(app->directory);
    free(app->path);
    free(app->hosts);
    free(app->host_file);
    free(app->process_set);
    *app = (struct app_options){0};
}

static void move_text(char **to, char **from)
{
    if (*from)
        text_replace(to, *from);
    *from = NULL;
}

/* Makes this program's host file the job's. Like any option, it overrides MINIRUN_HOSTS. */
static void share_host_file(struct parser *parser)
{
    const bool hosts_are_typed = parser->earlier[options_find("hosts") - options_table].value;
    if (parser->app.host_file && !hosts_are_typed && !parser->in_app_file)
        text_replace(&parser->options.hosts, NULL);
    move_text(&parser->options.host_file, &parser->app.host_file);
}

static int finish_app(struct parser *parser)
{
    struct options *options = &parser->options;
    struct app_options *app = &parser->app;
    const char *program = app->argv.count ? app->argv.items[0] : NULL;
    const bool may_lack_program = options->mode == MODE_CHECK && options->app_count == 0;
    if (program ? !*program : !may_lack_program)
        return error_set(parser->error, "no program to run; see --help");
    if (program && is_assignment(program))
        return error_set(parser->error,
                         "%.*s=... stands where the program should; put -x before it",
                         (int)environment_name_length(program), program);
    if (options->app_count == MOST_RANKS)
        return error_set(parser->error, "a job has at most %d ranks", MOST_RANKS);
    if (options->app_count == 0 && !(parser->in_app_file && options->host_file))
        share_host_file(parser);
    if (text_equal(app->host_file, options->host_file))
        text_replace(&app->host_file, NULL);
    for (size_t i = 0; i < parser->common_environment.count; i++)
        if (!environment_get(&app->environment, parser->common_environment.items[i]))
            list_add(&app->environment, parser->common_environment.items[i]);
    if (!app->path && parser->common_path)
        app->path = text_copy(parser->common_path);
    parser->chosen_by_an_app[parser->app_forwarding] = true;
    parser->app_forwarding = FORWARD_UNSET;
    options->apps = memory_grow(options->apps, options->app_count, sizeof *app);
    options->apps[options->app_count++] = *app;
    *app = (struct app_options){0};
    return 0;
}

/* Reads a line of an app file, or the command line, for which `quoted` is NULL. */
static int read_apps(void *context, char *const *words, const char *quoted, struct error *error)
{
    struct parser *parser = context;
    char *const *next = words;
    do {
        while (*next && **next == '-' && !text_equal(*next, "--") && !wants_help(parser))
            if (read_option(parser, &next) < 0)
                return -1;
        if (wants_help(parser))
            return 0;
        if (parser->app_file && (*next || parser->in_app_file || parser->options.app_count))
            return error_set(error, "an app file must be the only source of programs");
        if (parser->app_file)
            return 0;
        if (text_equal(*next, "--"))
            next++;
        while (*next && (!text_equal(*next, ":") || (quoted && quoted[next - words])))
            list_add(&parser->app.argv, *next++);
        next_word(&next);
        if (finish_app(parser) < 0)
            return -1;
    } while (*next);
    return 0;
}

/* Per-program options on the command line apply to every program in the file. */
static int read_app_file(struct parser *parser)
{
    struct app_options *common = &parser->app;
    if (common->count)
        return error_set(parser->error, "-n belongs on the lines of the app file");
    share_host_file(parser);
    move_text(&parser->options.hosts, &common->hosts);
    move_text(&parser->common_directory, &common->directory);
    move_text(&parser->common_path, &common->path);
    parser->common_environment = common->environment;
    common->environment = (struct list){0};
    if (parser->app_forwarding != FORWARD_UNSET)
        parser->job_forwarding = parser->app_forwarding;
    parser->app_forwarding = FORWARD_UNSET;
    char *path = parser->app_file;
    parser->app_file = NULL;
    parser->in_app_file = true;
    int result = app_file_read(path, read_apps, parser, parser->error);
    if (result == 0 && parser->options.app_count == 0 && !wants_help(parser))
        result = error_set(parser->error, "%s names no program", path);
    free(path);
    return result;
}

/* Prefers $PWD if it names this directory: a symbolic link may resolve differently on other
 * nodes. */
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

static int settle_directories(struct parser *parser)
{
    char *current = current_directory(parser->environment);
    const int cause = errno;
    int result = 0;
    for (size_t i = 0; i < parser->options.app_count && result == 0; i++) {
        char **directory = &parser->options.apps[i].directory;
        const char *given = *directory ? *directory : parser->common_directory;
        if (current || (given && *given == '/'))
            text_replace(directory, text_join_path(current ? current : "", given ? given : "."));
        else
            result =
                error_set(parser->error, "cannot name the current directory: %s", strerror(cause));
    }
    free(current);
    return result;
}

/* Puts -path before the PATH that the program would have had. */
static void settle_path(const struct parser *parser, struct app_options *app)
{
    if (!app->path)
        return;
    if (!environment_get(&app->environment, "PATH")) {
        const struct options *options = &parser->options;
        const char *usual = environment_get(parser->environment, "PATH");
        for (size_t i = 0; i < options->exports.count; i++)
            if (text_starts(options->exports.items[i], "PATH="))
                usual = text_after(options->exports.items[i], "=");
        environment_set(&app->environment, "PATH", "%s", usual ? usual : _PATH_DEFPATH);
        char *library = options->prefix ? text_join_path(options->prefix, "bin") : NULL;
        if (library)
            environment_prepend(&app->environment, "PATH", library);
        free(library);
    }
    environment_prepend(&app->environment, "PATH", app->path);
}

static int settle_ssh_command(struct parser *parser)
{
    struct list *command = &parser->options.ssh_command;
    const char *program = parser->ssh_program ? parser->ssh_program : "ssh";
    parser->options.names_agent = parser->ssh_program != NULL;
    if (access(program, X_OK) == 0) /* a path may hold blanks */
        list_add(command, program);
    else if (text_file_words(program, command, parser->error) < 0)
        return error_prefix(parser->error, "the command for ssh");
    agents_choose(command, parser->environment);
    if (command->count == 0)
        return error_set(parser->error, "the command for ssh is empty");
    if (parser->ssh_arguments && text_file_words(parser->ssh_arguments, command, parser->error) < 0)
        return error_prefix(parser->error, "the arguments for ssh");
    return 0;
}

static int settle_forwarding(struct parser *parser)
{
    const bool *chosen = parser->chosen_by_an_app;
    const bool job_names = parser->job_forwarding == FORWARD_NAMED;
    const bool named = chosen[FORWARD_NAMED] || (chosen[FORWARD_UNSET] && job_names);
    const bool all = chosen[FORWARD_ALL] || (chosen[FORWARD_UNSET] && !job_names);
    if (named && all)
        return error_set(parser->error, "-envall, -envnone and -envlist must agree for every "
                                        "program on whether the rest is forwarded");
    parser->options.forward_only_named = named;
    return 0;
}

/* An option overrides an environment variable that sets the same thing in another way. */
static void drop_fallbacks(struct parser *parser)
{
    struct policy *policy = &parser->options.policy;
    const bool count_is_typed = policy->per_node && !parser->per_node_is_fallback;
    if (parser->mapping_is_fallback &&
        (policy->rank_file || (count_is_typed && policy->per_object))) {
        policy->mapping = MAP_BY_SLOT;
        policy->per_object = 0;
        policy->width = policy->rank_file ? 0 : policy->width;
    }
    if (!count_is_typed && (policy->per_object || policy->rank_file))
        policy->per_node = 0;
}

/* Decides what depends on several options, which may come in any order, and refuses contradictions.
 */
static int settle(struct parser *parser)
{
    struct options *options = &parser->options;
    uint64_t ranks = 0;
    for (size_t i = 0; i < options->app_count; i++)
        ranks += options->apps[i].count;
    if (ranks > MOST_RANKS)
        return error_set(parser->error, "a job has at most %d ranks", MOST_RANKS);
    if (settle_directories(parser) < 0 || mca_settle(parser) < 0)
        return -1;
    drop_fallbacks(parser);
    for (size_t i = 0; i < options->app_count; i++)
        settle_path(parser, &options->apps[i]);
    if (parser->needs_check && options->mode != MODE_CHECK)
        return error_set(parser->error, "--check-object needs --check");
    if (options->pty_rank != START_NO_RANK &&
        (options->folds_output || options->output_files[STREAM_STDOUT]))
        return error_set(parser->error,
                         "--pty needs the output at the terminal, not folded or in files");
    if (options->pty_rank != START_NO_RANK)
        options->stdin_rank = options->pty_rank;
    if (options->good_hosts_file && options->mode != MODE_CHECK)
        return error_set(parser->error, "--good-hosts needs --check");
    if (options->fewest_nodes && !options->skips_bad_nodes)
        return error_set(parser->error, "--min-nodes needs --skip-bad-nodes");
    options->skips_bad_nodes &= options->mode == MODE_RUN;
    if (parser->time_stamps)
        text_replace(&options->label,
                     text_format("%%t%s", options->label ? options->label : "<%s>:"));
    if (settle_forwarding(parser) < 0 || settle_ssh_command(parser) < 0)
        return -1;
    return policy_settle(&options->policy, parser->error);
}

static void clear_parser(struct parser *parser)
{
    for (size_t i = 0; i < options_table_size; i++)
        free(parser->earlier[i].value);
    free(parser->earlier);
    free(parser->given);
    list_clear(&parser->parameters);
    free(parser->tune_files);
    clear_app(&parser->app);
    list_clear(&parser->common_environment);
    free(parser->common_directory);
    free(parser->common_path);
    free(parser->app_file);
    free(parser->ssh_program);
    free(parser->ssh_arguments);
}

int options_read(struct options *options, char *const *argv, const struct list *environment,
                 struct error *error)
{
    struct parser parser = {.options = {.ssh_window = DEFAULT_SSH_WINDOW,
                                        .start_timeout = DEFAULT_START_TIMEOUT,
                                        .node_timeout = DEFAULT_NODE_TIMEOUT,
                                        .kill_after = KILL_GRACE,
                                        .fanout = DEFAULT_FANOUT,
                                        .pty_rank = START_NO_RANK,
                                        .traced_rank = START_NO_RANK},
                            .environment = environment,
                            .error = error,
                            .from_environment = true};
    parser.earlier = memory_new(options_table_size, sizeof *parser.earlier);
    parser.given = memory_new(sizeof parser, sizeof *parser.given);
    /* A bad variable is reported last, so that it hides neither --help nor --report-json. */
    bool variables_failed = false;
    for (size_t i = 0; i < options_table_size; i++)
        variables_failed |= read_variables(&parser, &options_table[i]) < 0;
    parser.from_environment = false;
    next_word(&argv); /* minirun's own name */
    int result = read_apps(&parser, argv, NULL, error);
    if (result == 0 && parser.app_file && !wants_help(&parser))
        result = read_app_file(&parser);
    if (result == 0 && !wants_help(&parser))
        result = variables_failed ? -1 : settle(&parser);
    *options = parser.options;
    clear_parser(&parser);
    return result;
}

void options_clear(struct options *options)
{
    for (size_t i = 0; i < options->app_count; i++)
        clear_app(&options->apps[i]);
    void *const allocated[] = {options->apps,
                               options->hosts,
                               options->host_file,
                               options->prefix,
                               options->node_install,
                               options->tm_library,
                               options->interfaces,
                               options->mpi_interface,
                               options->label,
                               options->report_json,
                               options->excluded_hosts,
                               options->good_hosts_file,
                               options->trace_file,
                               options->output_files[STREAM_STDOUT],
                               options->output_files[STREAM_STDERR]};
    for (size_t i = 0; i < COUNT_OF(allocated); i++)
        free(allocated[i]);
    list_clear(&options->exports);
    list_clear(&options->daemon_exports);
    list_clear(&options->file_parameters);
    list_clear(&options->ssh_command);
    list_clear(&options->check_objects);
    list_clear(&options->ship_files);
    policy_clear(&options->policy);
    finding_destroy(options->warnings);
    *options = (struct options){0};
}
