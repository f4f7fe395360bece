/* --dry-run places the ranks as a real run would, and prints what it would start, where, how and
 * with which variables. No node is asked for its topology, so each is taken to be like this host.
 */
#include "launcher/dry_run.h"

#include "common/capture.h"
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/plan_display.h"
#include "launcher/starter/starter.h"
#include "launcher/text/escape.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TOPOLOGY_TIME_LIMIT = 30, LINE_WIDTH = 100 };

/* Only the daemon links hwloc, so it is run to tell this host's topology, which it prints packed.
 */
static int read_own_topology(const struct job *job, struct buffer *packed, struct error *error)
{
    char *daemon = file_beside_self("minirund");
    struct list environment = {0};
    list_extend(&environment, job->environment.items);
    environment_overlay(&environment, &job->forwarding.variables);
    environment_overlay(&environment, &job->forwarding.daemon_variables);
    const struct spawn spawn = {.path = daemon,
                                .argv = (char *[]){daemon, TOPOLOGY_OPTION, NULL},
                                .environment = environment.items,
                                .time_limit = TOPOLOGY_TIME_LIMIT};
    struct capture capture = {0};
    int result = 0;
    if (capture_run(&capture, spawn, &(struct buffer){0}) == 0)
        buffer_add(packed, capture.output.bytes, capture.output.length);
    else
        result =
            error_set(error, "%s cannot tell this host's topology: %s", daemon,
                      capture.errors.length ? text_trim(capture.errors.bytes) : "it did not run");
    capture_clear(&capture);
    list_clear(&environment);
    free(daemon);
    return result;
}

/* Gives every host the topology of this one, and says which hosts that is only a guess for. */
static int assume_topologies(struct job *job, struct buffer *out, struct error *error)
{
    struct buffer packed = {0};
    if (read_own_topology(job, &packed, error) < 0)
        return -1;
    struct list guessed = {0};
    for (uint32_t i = 0; i < job->plan.host_count; i++) {
        struct host *host = &job->plan.hosts[i];
        if (!host->needed)
            continue;
        struct unpack in = unpack_buffer(&packed);
        host->topology = topology_unpack(&in);
        if (!host->is_local)
            list_add(&guessed, host->name);
    }
    char *names = host_range_fold(&guessed);
    if (guessed.count > 0)
        buffer_format(out, "Assuming that %s %s the same CPUs as this host\n", names,
                      guessed.count == 1 ? "has" : "have");
    free(names);
    list_clear(&guessed);
    buffer_clear(&packed);
    return 0;
}

/* Adds a space and the word, in quotes if need be, and with no control character. */
static void add_word(struct buffer *out, const char *word, size_t length)
{
    const bool plain = length > 0 && strcspn(word, "\"'\\$*?;&|<>()#" WHITE_SPACE) >= length;
    buffer_format(out, plain ? " " : " \"");
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)word[i];
        if (byte < ' ' || byte == 0x7f)
            buffer_format(out, "\\x%02x", byte);
        else
            buffer_format(out, "%s%c", strchr("\"\\$", byte) ? "\\" : "", byte);
    }
    buffer_format(out, "%s", plain ? "" : "\"");
}

/* Never their values, which may be secrets. */
static void describe_names(struct buffer *out, const char *title, const struct list *variables)
{
    if (variables->count == 0)
        return;
    struct list sorted = list_sorted(variables->items);
    size_t line_start = out->length;
    buffer_format(out, "  %s:", title);
    for (size_t i = 0; i < sorted.count; i++) {
        const size_t length = environment_name_length(sorted.items[i]);
        if (out->length - line_start + length >= LINE_WIDTH) {
            line_start = out->length + 1;
            buffer_format(out, "\n   ");
        }
        add_word(out, sorted.items[i], length);
    }
    buffer_format(out, "\n");
    list_clear(&sorted);
}

static void describe_programs(struct buffer *out, const struct world *world)
{
    buffer_format(out, "Programs\n");
    for (uint32_t i = 0, first = 0; i < world->app_count; first += world->apps[i++].count) {
        const struct app *app = &world->apps[i];
        buffer_format(out, "  rank%s %u", text_plural(app->count), first);
        if (app->count > 1)
            buffer_format(out, "-%u", first + app->count - 1);
        buffer_format(out, " in");
        add_word(out, app->directory, strlen(app->directory));
        buffer_format(out, ":");
        for (size_t j = 0; j < app->argv.count; j++)
            add_word(out, app->argv.items[j], strlen(app->argv.items[j]));
        buffer_format(out, "\n");
        describe_names(out, "  with", &app->environment);
    }
}

static void describe_starts(struct buffer *out, const struct job *job)
{
    buffer_format(out, "Starting\n");
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        if (!node->host->needed)
            continue;
        char *how = node->starter->describe(node);
        buffer_format(out, "  %s: %s\n", node->host->name, how);
        free(how);
    }
}

int dry_run_describe(struct job *job, char **text, struct error *error)
{
    struct buffer out = {0};
    struct placement placement = {0};
    int result = job->plan.needs_topologies ? assume_topologies(job, &out, error) : 0;
    if (result == 0)
        result = plan_place(&job->plan, &placement, error);
    if (result == 0) {
        describe_programs(&out, &placement.world);
        plan_describe(&out, &job->plan, &placement,
                      job->options.displays | DISPLAY_MAP |
                          (placement.bindings.count ? DISPLAY_BINDINGS : 0));
        describe_starts(&out, job);
        buffer_format(&out, "Variables\n");
        describe_names(&out, "forwarded", &job->forwarding.variables);
        describe_names(&out, "for daemons alone", &job->forwarding.daemon_variables);
        describe_names(&out, "withheld", &job->forwarding.withheld);
        *text = escape_for_terminal(buffer_text(&out));
    }
    world_clear(&placement.world);
    list_clear(&placement.bindings);
    buffer_clear(&out);
    return result;
}
