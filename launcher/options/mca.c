/* Each of Open MPI's launcher settings is applied or draws a warning. As in Open MPI, the first of
 * these sources to have a key decides: --mca, the environment, the files of --tune, the user's own
 * files. None of them overrides an option or variable that has been read already.
 *
 * The user's own files are not named on the command line, so they never decide where ranks run, and
 * a fault in them is only a warning. */
#include "launcher/options/mca.h"

#include "common/environment.h"
#include "common/text.h"
#include "launcher/options/mca_keys.h"
#include "launcher/options/mca_user_file.h"
#include "launcher/options/options_take.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct mca {
    struct parser *parser;
    struct list settings;  /* KEY=VALUE, from the sources so far */
    struct list exports;   /* weakest first */
    const char *user_file; /* its path, while one is being applied */
};

static void warn(struct mca *mca, const char *key, const char *reason)
{
    take_warning(mca->parser,
                 finding_create(STAGE_USAGE, FINDING_UNUSED_SETTING, key, "%s%s%s is ignored: %s",
                                key, mca->user_file ? " in " : "",
                                mca->user_file ? mca->user_file : "", reason));
}

static bool names_hosts(const struct option_spec *option)
{
    return option == options_find("hosts") || option == options_find("default-hostfile");
}

static bool is_overridden(const struct parser *parser, const struct option_spec *option)
{
    const struct options *options = &parser->options;
    if (names_hosts(option))
        return options->hosts || options->host_file || options->apps[0].hosts;
    return option->field && parser->given[option->field];
}

/* Leave to oversubscribe only silences a warning, so it does not count. */
static bool places_ranks(const struct option_spec *option)
{
    const size_t policy = offsetof(struct parser, options.policy);
    return names_hosts(option) ||
           (option->field >= policy && option->field < policy + sizeof(struct policy) &&
            option != options_find("oversubscribe"));
}

static bool changes_nothing(const struct policy *policy, const struct option_spec *option,
                            const char *value)
{
    if (!option->value)
        return take_is_off(value);
    if (option == options_find("bind-to"))
        return strcasecmp(value, "none") == 0 && policy->mapping != MAP_BY_OBJECT &&
               !policy->width && !policy->depth && !policy->rank_file;
    return option == options_find("map-by") && strcasecmp(value, "slot") == 0;
}

static int apply_option(struct mca *mca, const struct option_spec *option, const char *key,
                        const char *value)
{
    struct parser *parser = mca->parser;
    if (is_overridden(parser, option))
        return 0;
    if (!mca->user_file || !places_ranks(option))
        return take_from_variable(parser, option, value);
    if (!changes_nothing(&parser->options.policy, option, value)) {
        char *reason = text_format("this file does not decide where ranks run; use %.*s, or set it "
                                   "in the environment",
                                   (int)strcspn(option->names, " "), option->names);
        warn(mca, key, reason);
        free(reason);
    }
    return 0;
}

static int apply(struct mca *mca, const char *key, const char *value)
{
    /* Slurm sets the second, for other launchers to pass to srun. */
    if (!*value || text_equal(value, "--external-launcher"))
        return 0;
    if (text_equal(key, "plm") && text_matches(value, "rsh ssh"))
        return apply_option(mca, options_find("launcher"), key, "ssh");
    const struct option_spec *option = options_find_parameter(key);
    if (option == options_find("map-by") && strcasecmp(value, ":oversubscribe") == 0)
        return apply_option(mca, options_find("oversubscribe"), key, "1");
    if (option)
        return apply_option(mca, option, key, value);
    const char *advice = mca_keys_advice(key, value);
    if (advice)
        warn(mca, key, advice);
    return 0;
}

/* Applies KEY=VALUE, unless an earlier source had the key. */
static int add_setting(struct mca *mca, const char *setting)
{
    if (!strchr(setting, '=') || environment_get(&mca->settings, setting))
        return 0;
    list_add(&mca->settings, setting);
    char *key = text_copy_part(setting, environment_name_length(setting));
    int result = apply(mca, key, setting + strlen(key) + 1);
    if (result < 0 && mca->user_file) {
        warn(mca, key, mca->parser->error->text);
        result = 0;
    } else if (result < 0) {
        error_prefix(mca->parser->error, "%s", key);
    }
    free(key);
    return result;
}

static int add_typed_and_inherited(struct mca *mca)
{
    const struct parser *parser = mca->parser;
    for (size_t i = 0; i < parser->parameters.count; i++)
        if (add_setting(mca, parser->parameters.items[i]) < 0)
            return -1;
    for (size_t i = 0; i < parser->environment->count; i++) {
        const char *entry = parser->environment->items[i];
        /* Users set this one, but so does an outer mpirun. */
        if (environment_matches(entry, "OMPI_MCA_orte_tmpdir_base") &&
            environment_get(parser->environment, "OMPI_MCA_orte_hnp_uri"))
            continue;
        if (environment_matches(entry, "OMPI_MCA_* PRTE_MCA_*") &&
            add_setting(mca, text_after(entry, "_MCA_")) < 0)
            return -1;
    }
    return 0;
}

/* Puts `weaker` before the items of `exports`, which then override it. */
static int put_first(struct parser *parser, struct list *exports, const struct list *weaker)
{
    for (size_t i = 0; i < weaker->count; i++)
        if (take_check_name(parser, weaker->items[i]) < 0)
            return -1;
    struct list all = {0};
    list_extend(&all, weaker->items);
    list_extend(&all, exports->items);
    list_clear(exports);
    *exports = all;
    return 0;
}

/* The ranks do not read this file, so its parameters go to them as variables. */
static int add_tune_file(struct mca *mca, const char *path)
{
    struct mca_file file = {0};
    if (mca_file_read(&file, path, mca->parser->error) < 0) {
        mca_file_clear(&file);
        return -1;
    }
    int result = 0;
    for (size_t i = 0; i < file.parameters.count && result == 0; i++) {
        const char *setting = file.parameters.items[i];
        if (!environment_get(&mca->settings, setting))
            list_format(&file.exports, "OMPI_MCA_%s", setting);
        result = add_setting(mca, setting);
    }
    if (result < 0 || put_first(mca->parser, &mca->exports, &file.exports) < 0)
        result = error_prefix(mca->parser->error, "%s", path);
    mca_file_clear(&file);
    return result;
}

static int add_tune_files(struct mca *mca)
{
    struct list paths = {0};
    list_split(&paths, mca->parser->tune_files, ",");
    int result = 0;
    for (size_t i = 0; i < paths.count && result == 0; i++)
        result = add_tune_file(mca, paths.items[i]);
    list_clear(&paths);
    return result < 0 ? error_prefix(mca->parser->error, "--tune") : 0;
}

static void add_user_file(struct mca *mca, const char *path)
{
    struct parser *parser = mca->parser;
    struct mca_file file = {0};
    int result =
        mca_user_file_read(&file, path, &parser->options, parser->environment, parser->error);
    if (result == 0)
        result = put_first(parser, &mca->exports, &file.exports);
    if (result < 0)
        warn(mca, path, parser->error->text);
    mca->user_file = path;
    for (size_t i = 0; i < file.parameters.count && result == 0; i++) {
        list_format(&parser->options.file_parameters, "OMPI_MCA_%s", file.parameters.items[i]);
        add_setting(mca, file.parameters.items[i]);
    }
    mca->user_file = NULL;
    mca_file_clear(&file);
}

static void add_user_files(struct mca *mca)
{
    const char *named = environment_get(&mca->settings, "mca_base_param_files");
    const char *home = environment_get(mca->parser->environment, "HOME");
    struct list paths = {0};
    if (named) {
        list_split(&paths, named, ",:");
    } else if (home) {
        list_format(&paths, "%s/.openmpi/mca-params.conf", home);
        list_format(&paths, "%s/.prte/mca-params.conf", home);
    }
    for (size_t i = 0; i < paths.count; i++)
        add_user_file(mca, paths.items[i]);
    list_clear(&paths);
}

/* "A=1;B" stands for -x A=1 -x B. */
static void add_environment_list(struct mca *mca)
{
    const char *delimiter = environment_get(&mca->settings, "mca_base_env_list_delimiter");
    struct list wanted = {0};
    list_split(&wanted, environment_get(&mca->settings, "mca_base_env_list"),
               delimiter && *delimiter ? delimiter : ";");
    for (size_t i = 0; i < wanted.count; i++) {
        if (take_check_name(mca->parser, wanted.items[i]) < 0)
            warn(mca, "part of mca_base_env_list", mca->parser->error->text);
        else
            list_add(&mca->exports, wanted.items[i]);
    }
    list_clear(&wanted);
}

int mca_settle(struct parser *parser)
{
    struct mca mca = {.parser = parser};
    parser->from_environment = true;
    int result = add_typed_and_inherited(&mca) < 0 ? -1 : add_tune_files(&mca);
    if (result == 0) {
        add_user_files(&mca);
        add_environment_list(&mca);
        result = put_first(parser, &parser->options.exports, &mca.exports);
    }
    list_clear(&mca.settings);
    list_clear(&mca.exports);
    return result;
}
