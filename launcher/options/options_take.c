/* Checking each option's value and storing it. Most options share a handler for their type, which
 * finds its field by the offset in the table. */
#include "launcher/options/options_take.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/console/label.h"
#include "launcher/options/policy_words.h"
#include "launcher/plan/host_range.h"
#include "pmi/world.h"
#include "transport/start.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_SECONDS = 2000000 }; /* nodes are told in milliseconds, as 32 bits */

static void *field_of(struct reading *reading, const struct option *option)
{
    return (char *)reading + option->field;
}

/* Takes each item of a comma-separated list. */
static int take_each(struct reading *reading, const struct option *option, const char *value,
                     option_handler *take)
{
    struct list items = {0};
    list_split(&items, value, ",");
    int result = 0;
    for (size_t i = 0; i < items.count && result == 0; i++)
        result = take(reading, option, items.items[i]);
    list_clear(&items);
    return result;
}

int take_nothing(struct reading *reading, const struct option *option, const char *value)
{
    (void)reading, (void)option, (void)value;
    return 0;
}

int take_flag(struct reading *reading, const struct option *option, const char *value)
{
    (void)value;
    *(bool *)field_of(reading, option) = true;
    return 0;
}

int take_text(struct reading *reading, const struct option *option, const char *value)
{
    text_replace(field_of(reading, option), text_copy(value));
    return 0;
}

int take_pattern(struct reading *reading, const struct option *option, const char *value)
{
    for (const char *at = value; (at = strchr(at, '%')); at += 2)
        if (!at[1] || !strchr(LABEL_LETTERS, at[1]))
            return error_set(reading->error, "'%.2s' means nothing; after %% comes one of %s", at,
                             LABEL_LETTERS);
    return take_text(reading, option, value);
}

int take_hosts(struct reading *reading, const struct option *option, const char *value)
{
    char **hosts = field_of(reading, option);
    text_replace(hosts, *hosts ? text_format("%s,%s", *hosts, value) : text_copy(value));
    return 0;
}

static int take_item(struct reading *reading, const struct option *option, const char *value)
{
    list_add(field_of(reading, option), value);
    return 0;
}

int take_count(struct reading *reading, const struct option *option, const char *value)
{
    uint32_t *count = field_of(reading, option);
    if (!text_to_number(value, MOST_RANKS, count) || *count == 0)
        return error_set(reading->error, "'%.80s' is not a number from 1 to %d", value, MOST_RANKS);
    return 0;
}

/* `detail` says what 0 means, if it is allowed. */
int take_seconds(struct reading *reading, const struct option *option, const char *value)
{
    char *end = NULL;
    const double seconds = strtod(value, &end);
    const bool is_decimal = !*end && !value[strspn(value, "0123456789.")];
    const bool is_never = seconds == 0 && option->detail;
    if (!is_decimal || seconds > MOST_SECONDS || (seconds < 0.001 && !is_never))
        return error_set(reading->error, "'%.80s' is not a number of seconds from %s to %d", value,
                         option->detail ? option->detail : "0.001", MOST_SECONDS);
    *(double *)field_of(reading, option) = seconds;
    return 0;
}

/* The position of `word` in choices such as "auto tm/pbs slurm", or -1. */
static int find_choice(const char *text, const char *word)
{
    struct list choices = {0};
    list_split(&choices, text, " ");
    int found = -1;
    for (size_t i = 0; i < choices.count && found < 0; i++) {
        struct list synonyms = {0};
        list_split(&synonyms, choices.items[i], "/");
        if (text_index((const char *const *)synonyms.items, word) >= 0)
            found = (int)i;
        list_clear(&synonyms);
    }
    list_clear(&choices);
    return found;
}

/* A switch has no words to choose from, and stores its `choice`. */
int take_choice(struct reading *reading, const struct option *option, const char *value)
{
    const int choice = option->value ? find_choice(option->detail, value) : (int)option->choice;
    if (choice < 0)
        return error_set(reading->error, "'%.80s' is not one of: %s", value, option->detail);
    *(unsigned *)field_of(reading, option) = (unsigned)choice;
    return 0;
}

int take_mode(struct reading *reading, const struct option *option, const char *value)
{
    if (reading->options.mode != MODE_RUN && reading->options.mode != option->choice)
        return error_set(reading->error, "choose --check, which contacts the nodes, or --dry-run");
    return take_choice(reading, option, value);
}

int take_check_object(struct reading *reading, const struct option *option, const char *value)
{
    reading->needs_check = !reading->from_environment;
    return take_item(reading, option, value);
}

int take_per_node(struct reading *reading, const struct option *option, const char *value)
{
    reading->per_node_is_fallback = reading->from_environment;
    return take_count(reading, option, value);
}

int take_map_by(struct reading *reading, const struct option *option, const char *value)
{
    (void)option;
    if (reading->mapping_is_fallback)
        reading->options.policy.width = 0;
    reading->mapping_is_fallback = reading->from_environment;
    return policy_words_map_by(&reading->options.policy, value, reading->error);
}

int take_ranks_per_package(struct reading *reading, const struct option *option, const char *value)
{
    char *mapping = text_format("ppr:%s:package", value);
    const int result = take_map_by(reading, option, mapping);
    free(mapping);
    return result;
}

int take_rank_by(struct reading *reading, const struct option *option, const char *value)
{
    (void)option;
    return policy_words_rank_by(&reading->options.policy, value, reading->error);
}

int take_bind_to(struct reading *reading, const struct option *option, const char *value)
{
    (void)option;
    if (text_starts(value, "verbose,")) { /* Cray's way to ask for a report */
        reading->options.displays |= DISPLAY_BINDINGS;
        value += strlen("verbose,");
    }
    return policy_words_bind_to(&reading->options.policy, value, reading->error);
}

int take_universe(struct reading *reading, const struct option *option, const char *value)
{
    reading->options.universe_size = 0;
    if (strcasecmp(value, "system") == 0 || strcasecmp(value, "infinite") == 0)
        return 0;
    return take_count(reading, option, value);
}

static int take_display_word(struct reading *reading, const struct option *option, const char *word)
{
    (void)option;
    static const enum display displays[] = {DISPLAY_ALLOCATION, DISPLAY_MAP, DISPLAY_BINDINGS};
    const int choice = find_choice("allocation/alloc map bindings/bind", word);
    if (choice < 0)
        return -1;
    reading->options.displays |= displays[choice];
    return 0;
}

int take_display(struct reading *reading, const struct option *option, const char *value)
{
    if (take_each(reading, option, value, take_display_word) < 0)
        return error_set(reading->error, "'%.80s' is not allocation, map or bindings", value);
    return 0;
}

static int check_variable(struct reading *reading, const char *entry)
{
    const size_t length = environment_name_length(entry);
    const size_t plain = strcspn(entry, "=*" WHITE_SPACE);
    if (length == 0 || (plain < length && !text_equal(entry + plain, "*")))
        return error_set(reading->error, "'%.*s' is not the name of a variable", (int)length,
                         entry);
    return 0;
}

int take_variable(struct reading *reading, const struct option *option, const char *value)
{
    return check_variable(reading, value) < 0 ? -1 : take_item(reading, option, value);
}

/* Once, however many programs name it. */
static void warn_not_set(struct finding **warnings, const char *name)
{
    while (*warnings && !text_equal((*warnings)->subject, name))
        warnings = &(*warnings)->next;
    if (!*warnings)
        *warnings = finding_as_warning(
            finding_create("usage", "variable-not-set", name,
                           "%s is not set, so there is nothing to forward", name));
}

int take_section_variable(struct reading *reading, const struct option *option, const char *value)
{
    (void)option;
    if (check_variable(reading, value) < 0)
        return -1;
    struct list *own = &reading->section.environment;
    if (strchr(value, '=')) {
        environment_put(own, value);
        return 0;
    }
    bool found = false;
    for (size_t i = 0; i < reading->environment->count; i++) {
        if (environment_matches(reading->environment->items[i], value)) {
            environment_put(own, reading->environment->items[i]);
            found = true;
        }
    }
    if (!found)
        warn_not_set(&reading->options.warnings, value);
    return 0;
}

int take_export(struct reading *reading, const struct option *option, const char *value)
{
    const bool is_global = reading->options.section_count == 0 && !reading->in_app_file;
    return is_global ? take_variable(reading, option, value)
                     : take_section_variable(reading, option, value);
}

int take_job_names(struct reading *reading, const struct option *option, const char *value)
{
    reading->job_forwarding = FORWARD_NAMED;
    return take_each(reading, option, value, take_variable);
}

int take_section_names(struct reading *reading, const struct option *option, const char *value)
{
    reading->section_forwarding = FORWARD_NAMED;
    return take_each(reading, option, value, take_section_variable);
}

/* An MCA parameter goes to the ranks. If it is one that steers a launcher, it steers this one. */
int take_parameter(struct reading *reading, const struct option *option, const char *value)
{
    static const char *const prefixes[] = {"OMPI_MCA_", "PRTE_MCA_"};
    if (check_variable(reading, value) < 0)
        return -1;
    list_format(&reading->options.exports, "%s%s", option->detail, value);
    const int length = (int)environment_name_length(value);
    const struct option *steered = NULL;
    for (size_t i = 0; i < COUNT_OF(prefixes) && !steered; i++) {
        char *variable = text_format("%s%.*s", prefixes[i], length, value);
        steered = options_find_variable(variable);
        free(variable);
    }
    return steered ? take_setting(reading, steered, value + length + 1) : 0;
}

int take_remote_shell(struct reading *reading, const struct option *option, const char *value)
{
    reading->options.launcher = LAUNCHER_SSH;
    return take_text(reading, option, value);
}

int take_ports(struct reading *reading, const struct option *option, const char *value)
{
    (void)option;
    struct options *options = &reading->options;
    if (!host_range_read_span(value, &options->first_port, &options->last_port) ||
        options->first_port == 0 || options->last_port > UINT16_MAX)
        return error_set(reading->error, "'%.80s' is not a range of ports like 50000-50100", value);
    return 0;
}

int take_stdin(struct reading *reading, const struct option *option, const char *value)
{
    (void)option;
    reading->options.stdin_rank = START_NO_RANK;
    if (strcasecmp(value, "none") != 0 &&
        !text_to_number(value, MOST_RANKS - 1, &reading->options.stdin_rank))
        return error_set(reading->error, "'%.80s' is not one rank or none", value);
    return 0;
}

int take_ship_file(struct reading *reading, const struct option *option, const char *value)
{
    reading->options.ship = true;
    return take_item(reading, option, value);
}

/* Open MPI's layout: DIRECTORY/1/rank.0/stdout. */
int take_output_directory(struct reading *reading, const struct option *option, const char *value)
{
    (void)option;
    const char *colon = strrchr(value, ':');
    const bool no_copy = colon && strcasecmp(colon, ":nocopy") == 0;
    struct buffer pattern = {0};
    for (const char *at = value; *at && !(no_copy && at == colon); at++) {
        if (*at == '%') /* in a pattern it is doubled */
            buffer_add(&pattern, at, 1);
        buffer_add(&pattern, at, 1);
    }
    if (pattern.length == 0)
        return error_set(reading->error, "the directory is missing");
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        text_replace(&reading->options.output_files[stream],
                     text_format("%s/%%j/rank.%%R/%%s", buffer_text(&pattern)));
    reading->options.files_are_copies = !no_copy;
    buffer_clear(&pattern);
    return 0;
}

static int take_output_word(struct reading *reading, const struct option *option, const char *word)
{
    if (strcasecmp(word, "tag") == 0)
        return take_setting(reading, options_find("tag-output"), "1");
    if (strcasecmp(word, "timestamp") == 0)
        return take_setting(reading, options_find("timestamp-output"), "1");
    if (strncasecmp(word, "dir=", 4) == 0 || strncasecmp(word, "directory=", 10) == 0)
        return take_output_directory(reading, option, strchr(word, '=') + 1);
    return error_set(reading->error, "'%.80s' is not tag, timestamp or dir=DIRECTORY", word);
}

int take_output(struct reading *reading, const struct option *option, const char *value)
{
    return take_each(reading, option, value, take_output_word);
}

int take_setting(struct reading *reading, const struct option *option, const char *value)
{
    static const char *const on[] = {"1", "true", "t", "yes", "y", "on", "enabled", NULL};
    static const char *const off[] = {"", "0", "false", "f", "no", "n", "off", "disabled", NULL};
    if (option->value)
        return *value ? option->take(reading, option, value) : 0;
    if (text_index(on, value) >= 0)
        return option->take(reading, option, option->detail);
    if (text_index(off, value) < 0)
        return error_set(reading->error, "'%.80s' is not 1 or 0", value);
    return 0;
}
