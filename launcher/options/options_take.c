/* Checking each option's value and storing it. Most options share a handler for their type, which
 * finds its field by the offset in the table. */
#include "launcher/options/options_take.h"

#include "common/environment.h"
#include "common/text.h"
#include "launcher/options/peer_values.h"
#include "launcher/options/policy.h"
#include "launcher/text/host_range.h"
#include "launcher/text/label.h"
#include "protocol/message.h"
#include "protocol/relay.h"
#include "protocol/world.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_SECONDS = 2000000 }; /* nodes are told in milliseconds, as 32 bits */

static void *field_of(struct parser *parser, const struct option_spec *option)
{
    return (char *)parser + option->field;
}

int take_each(struct parser *parser, const struct option_spec *option, const char *value,
              option_handler *take)
{
    struct list items = {0};
    list_split(&items, value, ",");
    int result = 0;
    for (size_t i = 0; i < items.count && result == 0; i++)
        result = take(parser, option, items.items[i]);
    list_clear(&items);
    return result;
}

int take_nothing(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)parser, (void)option, (void)value;
    return 0;
}

int take_flag(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)value;
    *(bool *)field_of(parser, option) = true;
    return 0;
}

int take_text(struct parser *parser, const struct option_spec *option, const char *value)
{
    text_replace(field_of(parser, option), text_copy(value));
    return 0;
}

int take_pattern(struct parser *parser, const struct option_spec *option, const char *value)
{
    for (const char *at = value; (at = strchr(at, '%')); at += 2)
        if (!at[1] || !strchr(LABEL_LETTERS, at[1]))
            return error_set(parser->error, "'%.2s' means nothing; after %% comes one of %s", at,
                             LABEL_LETTERS);
    return take_text(parser, option, value);
}

int take_hosts(struct parser *parser, const struct option_spec *option, const char *value)
{
    char **hosts = field_of(parser, option);
    text_replace(hosts, *hosts ? text_format("%s,%s", *hosts, value) : text_copy(value));
    return 0;
}

int take_tune_files(struct parser *parser, const struct option_spec *option, const char *value)
{
    char **files = field_of(parser, option);
    text_replace(files, text_format("%s,%s", value, *files ? *files : ""));
    return 0;
}

static int take_item(struct parser *parser, const struct option_spec *option, const char *value)
{
    list_add(field_of(parser, option), value);
    return 0;
}

int take_count(struct parser *parser, const struct option_spec *option, const char *value)
{
    uint32_t *count = field_of(parser, option);
    if (!text_to_number(value, MOST_RANKS, count) || *count == 0)
        return error_set(parser->error, "'%.80s' is not a number from 1 to %d", value, MOST_RANKS);
    return 0;
}

static int read_rank(struct parser *parser, const char *text, uint32_t *rank)
{
    return text_to_number(text, MOST_RANKS - 1, rank)
               ? 0
               : error_set(parser->error, "'%.80s' is not a rank", text);
}

int take_rank(struct parser *parser, const struct option_spec *option, const char *value)
{
    return read_rank(parser, value, field_of(parser, option));
}

int take_wires(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)option;
    static const char *const names[] = {"pmi", "link", "all", NULL};
    static const unsigned wires[] = {WIRE_PMI, WIRE_LINK, WIRE_PMI | WIRE_LINK};
    char *name = text_copy_part(value, strcspn(value, ":"));
    const int choice = text_index(names, name);
    free(name);
    if (choice < 0)
        return error_set(parser->error, "'%.80s' is not one of: pmi link all", value);
    parser->options.trace = true;
    parser->options.traced_wires = wires[choice];
    const char *rank = text_after(value, ":");
    return rank ? read_rank(parser, rank, &parser->options.traced_rank) : 0;
}

int take_fanout(struct parser *parser, const struct option_spec *option, const char *value)
{
    if (!text_to_number(value, MOST_FANOUT, field_of(parser, option)))
        return error_set(parser->error, "'%.80s' is not a number from 0 to %d", value, MOST_FANOUT);
    return 0;
}

/* `detail` says what 0 means, if it is allowed. */
int take_seconds(struct parser *parser, const struct option_spec *option, const char *value)
{
    char *end = NULL;
    const double seconds = strtod(value, &end);
    const bool is_decimal = !*end && !value[strspn(value, "0123456789.")];
    const bool is_never = seconds == 0 && option->detail;
    if (!is_decimal || seconds > MOST_SECONDS || (seconds < 0.001 && !is_never))
        return error_set(parser->error, "'%.80s' is not a number of seconds from %s to %d", value,
                         option->detail ? option->detail : "0.001", MOST_SECONDS);
    *(double *)field_of(parser, option) = seconds;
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
int take_choice(struct parser *parser, const struct option_spec *option, const char *value)
{
    const int choice = option->value ? find_choice(option->detail, value) : (int)option->choice;
    if (choice < 0)
        return error_set(parser->error, "'%.80s' is not one of: %s", value, option->detail);
    *(unsigned *)field_of(parser, option) = (unsigned)choice;
    return 0;
}

int take_mode(struct parser *parser, const struct option_spec *option, const char *value)
{
    if (parser->options.mode != MODE_RUN && parser->options.mode != option->choice)
        return error_set(parser->error, "choose --check, which contacts the nodes, or --dry-run");
    return take_choice(parser, option, value);
}

int take_signalled_deaths(struct parser *parser, const struct option_spec *option,
                          const char *value)
{
    (void)option, (void)value;
    parser->options.keep_going = parser->options.signals_deaths = true;
    return 0;
}

int take_fault_tolerance(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)option;
    const int choice = find_choice("no/false/0 ulfm/mpi/yes/true/1", value);
    if (choice < 0)
        return error_set(parser->error, "'%.80s' is not one of: ulfm no", value);
    parser->options.survives_deaths = choice == 1;
    return 0;
}

int take_initial_handler(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)option;
    static const char *const names[] = {"mpi_errors_are_fatal", "mpi_errors_abort",
                                        "mpi_errors_return"};
    const int choice = find_choice(
        "mpi_errors_are_fatal/fatal mpi_errors_abort/abort mpi_errors_return/return", value);
    if (choice < 0)
        return error_set(parser->error, "'%.80s' is not one of: %s %s %s", value, names[0],
                         names[1], names[2]);
    environment_set(&parser->options.exports, "OMPI_MCA_mpi_initial_errhandler", "%s",
                    names[choice]);
    return 0;
}

/* libpmix lists the sets with commas between them. */
int take_process_set(struct parser *parser, const struct option_spec *option, const char *value)
{
    if (strchr(value, ','))
        return error_set(parser->error, "a set's name has no comma");
    return take_text(parser, option, value);
}

int take_check_object(struct parser *parser, const struct option_spec *option, const char *value)
{
    parser->needs_check = !parser->from_environment;
    return take_item(parser, option, value);
}

int take_per_node(struct parser *parser, const struct option_spec *option, const char *value)
{
    /* Intel MPI's words for a rank on each CPU, and on each core. */
    if (text_matches(value, "all allcores"))
        return take_map_by(parser, option,
                           text_equal(value, "all") ? "ppr:1:hwthread" : "ppr:1:core");
    parser->per_node_is_fallback = parser->from_environment;
    return take_count(parser, option, value);
}

int take_map_by(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)option;
    if (parser->mapping_is_fallback)
        parser->options.policy.width = 0;
    parser->mapping_is_fallback = parser->from_environment;
    return policy_parse_map_by(&parser->options.policy, value, parser->error);
}

int take_ranks_per_object(struct parser *parser, const struct option_spec *option,
                          const char *value)
{
    char *mapping = text_format("ppr:%s%s", value, option->detail ? option->detail : "");
    const int result = take_map_by(parser, option, mapping);
    free(mapping);
    return result;
}

int take_cpu_set(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)option;
    return policy_parse_cpu_set(&parser->options.policy, value, parser->error);
}

int take_rank_by(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)option;
    return policy_parse_rank_by(&parser->options.policy, value, parser->error);
}

int take_bind_to(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)option;
    if (text_starts(value, "verbose,")) { /* Cray's way to ask for a report */
        parser->options.displays |= DISPLAY_BINDINGS;
        value += strlen("verbose,");
    }
    return policy_parse_bind_to(&parser->options.policy, value, parser->error);
}

int take_universe(struct parser *parser, const struct option_spec *option, const char *value)
{
    parser->options.universe_size = 0;
    if (strcasecmp(value, "system") == 0 || strcasecmp(value, "infinite") == 0)
        return 0;
    return take_count(parser, option, value);
}

static int take_display_word(struct parser *parser, const struct option_spec *option,
                             const char *word)
{
    (void)option;
    static const enum display displays[] = {DISPLAY_ALLOCATION, DISPLAY_MAP, DISPLAY_BINDINGS};
    const int choice = find_choice("allocation/alloc map bindings/bind", word);
    if (choice < 0)
        return -1;
    parser->options.displays |= displays[choice];
    return 0;
}

int take_display(struct parser *parser, const struct option_spec *option, const char *value)
{
    if (take_each(parser, option, value, take_display_word) < 0)
        return error_set(parser->error, "'%.80s' is not allocation, map or bindings", value);
    return 0;
}

int take_check_name(struct parser *parser, const char *entry)
{
    const size_t length = environment_name_length(entry);
    const size_t plain = strcspn(entry, "=*" WHITE_SPACE);
    if (length == 0 || (plain < length && !text_equal(entry + plain, "*")))
        return error_set(parser->error, "'%.*s' is not the name of a variable", (int)length, entry);
    return 0;
}

int take_variable(struct parser *parser, const struct option_spec *option, const char *value)
{
    return take_check_name(parser, value) < 0 ? -1 : take_item(parser, option, value);
}

struct finding *options_export(struct list *variables, const char *wanted,
                               const struct list *environment)
{
    if (strchr(wanted, '=')) {
        environment_put(variables, wanted);
        return NULL;
    }
    bool found = false;
    for (size_t i = 0; i < environment->count; i++) {
        if (environment_matches(environment->items[i], wanted)) {
            environment_put(variables, environment->items[i]);
            found = true;
        }
    }
    if (found)
        return NULL;
    return finding_as_warning(finding_create(STAGE_USAGE, FINDING_VARIABLE_NOT_SET, wanted,
                                             "%s is not set, so there is nothing to forward",
                                             wanted));
}

void take_warning(struct parser *parser, struct finding *warning)
{
    if (!warning)
        return;
    const struct finding *earlier = parser->options.warnings;
    while (earlier && !text_equal(earlier->subject, warning->subject))
        earlier = earlier->next;
    if (earlier)
        finding_destroy(warning);
    else
        finding_append(&parser->options.warnings, finding_as_warning(warning));
}

int take_app_variable(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)option;
    if (take_check_name(parser, value) < 0)
        return -1;
    take_warning(parser, options_export(&parser->app.environment, value, parser->environment));
    return 0;
}

int take_export(struct parser *parser, const struct option_spec *option, const char *value)
{
    const bool is_global = parser->options.app_count == 0 && !parser->in_app_file;
    return is_global ? take_variable(parser, option, value)
                     : take_app_variable(parser, option, value);
}

int take_job_names(struct parser *parser, const struct option_spec *option, const char *value)
{
    parser->job_forwarding = FORWARD_NAMED;
    return take_each(parser, option, value, take_variable);
}

int take_app_names(struct parser *parser, const struct option_spec *option, const char *value)
{
    parser->app_forwarding = FORWARD_NAMED;
    return take_each(parser, option, value, take_app_variable);
}

int take_remote_shell(struct parser *parser, const struct option_spec *option, const char *value)
{
    parser->options.launcher = LAUNCHER_SSH;
    return take_text(parser, option, value);
}

int take_ports(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)option;
    struct options *options = &parser->options;
    if (!host_range_read_span(value, &options->first_port, &options->last_port) ||
        options->first_port == 0 || options->last_port > UINT16_MAX)
        return error_set(parser->error, "'%.80s' is not a range of ports like 50000-50100", value);
    return 0;
}

int take_stdin(struct parser *parser, const struct option_spec *option, const char *value)
{
    (void)option;
    parser->options.stdin_rank = START_NO_RANK;
    if (strcasecmp(value, "none") != 0 &&
        !text_to_number(value, MOST_RANKS - 1, &parser->options.stdin_rank))
        return error_set(parser->error, "'%.80s' is not one rank or none", value);
    return 0;
}

int take_ship_file(struct parser *parser, const struct option_spec *option, const char *value)
{
    parser->options.ship = true;
    return take_item(parser, option, value);
}

/* Open MPI's layout: DIRECTORY/1/rank.0/stdout. */
int take_output_directory(struct parser *parser, const struct option_spec *option,
                          const char *value)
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
        return error_set(parser->error, "the directory is missing");
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        text_replace(&parser->options.output_files[stream],
                     text_format("%s/%%j/rank.%%R/%%s", buffer_text(&pattern)));
    parser->options.files_are_copies = !no_copy;
    buffer_clear(&pattern);
    return 0;
}

bool take_is_off(const char *value)
{
    static const char *const off[] = {"", "0", "false", "f", "no", "n", "off", "disabled", NULL};
    return text_index(off, value) >= 0;
}

int take_value(struct parser *parser, const struct option_spec *option, const char *value)
{
    return option->take(parser, option, value) < 0
               ? peer_values_advise(option->names, value, parser->error)
               : 0;
}

int take_from_variable(struct parser *parser, const struct option_spec *option, const char *value)
{
    static const char *const on[] = {"1", "true", "t", "yes", "y", "on", "enabled", NULL};
    parser->given[option->field] |= *value != '\0';
    if (option->value)
        return *value ? take_value(parser, option, value) : 0;
    if (text_index(on, value) >= 0)
        return option->take(parser, option, option->detail);
    if (!take_is_off(value))
        return error_set(parser->error, "'%.80s' is not 1 or 0", value);
    return 0;
}
