/* Where the ranks' output goes. Each stream of each rank is a source, which flows into a sink: our
 * stdout, our stderr or a file. */
#include "launcher/console/console.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/console/destinations.h"
#include "launcher/console/fold.h"
#include "launcher/console/help_filter.h"
#include "launcher/console/loader_lines.h"

enum {
    WINDOW_BUDGET = 8 * 1024 * 1024,
    SMALLEST_WINDOW = 16 * 1024,
    LARGEST_WINDOW = 1024 * 1024,
    /* A label can make an empty line many times as long. */
    LABEL_GROWTH = 4,
    LARGEST_OWN_BACKLOG = 4 * 1024 * 1024,
    LARGEST_FILE_BACKLOG = 16 * 1024 * 1024,
};

struct world_output {
    const struct world *world;
    struct rank_output {
        struct source *sources[STREAM_COUNT];
        struct loader_rank loader;
        size_t prepaid; /* bytes of stderr that were held back, and have had their credit */
    } * ranks;
};

struct console {
    const struct options *options;
    uint32_t node_count;
    const struct console_handlers *handlers;
    void *context;

    struct destinations destinations;
    struct world_output *worlds; /* in order of id */
    size_t world_count;
    struct loader_lines *loader_lines;
    struct help_filter help_filter;
    struct fold *fold;        /* NULL without --fold */
    struct source *unfolding; /* through which its output is being printed */
    bool shows_all_help;
    bool was_busy;
};

struct console_file {
    struct destination *destination;
};

static struct sink *sink_of(const struct console *console, enum stream stream)
{
    return console->destinations.streams[stream]->sink;
}

static bool is_one_file(const struct console *console)
{
    return sink_of(console, STREAM_STDOUT) == sink_of(console, STREAM_STDERR);
}

static int by_id(const void *id, const void *world)
{
    const uint32_t sought = *(const uint32_t *)id;
    const uint32_t found = ((const struct world_output *)world)->world->id;
    return (sought > found) - (sought < found);
}

static struct world_output *world_of(const struct console *console, uint32_t id)
{
    return bsearch(&id, console->worlds, console->world_count, sizeof *console->worlds, by_id);
}

static struct rank_output *rank_of(const struct console *console, struct rank_id id)
{
    return &world_of(console, id.world)->ranks[id.rank];
}

static void give_credit(const struct console *console, const struct source *source, size_t length)
{
    const enum stream stream = is_one_file(console) ? STREAM_STDOUT : source->facts.stream;
    if (source->earns_credit && length > 0)
        console->handlers->credit(console->context, source->facts.node,
                                  (struct message_credit){stream, (uint32_t)length});
}

static void on_written(void *context, const struct source *source, size_t length)
{
    struct console *console = context;
    console->was_busy = true;
    if (!source->earns_credit)
        return;
    struct rank_output *rank =
        rank_of(console, (struct rank_id){source->facts.world, source->facts.rank});
    const size_t prepaid = source->facts.stream == STREAM_STDERR ? MIN(rank->prepaid, length) : 0;
    rank->prepaid -= prepaid;
    give_credit(console, source, length - prepaid);
}

static void on_failed(void *context, struct finding *failure)
{
    const struct console *console = context;
    console->handlers->failed(console->context, failure);
}

static void on_idle(void *context)
{
    const struct console *console = context;
    console->handlers->idle(console->context);
}

static void on_loader_lines_released(void *console, struct rank_id id, struct unpack text)
{
    struct rank_output *rank = rank_of(console, id);
    rank->prepaid += text.left;
    sink_write(rank->sources[STREAM_STDERR], text.at, text.left, MERGE_NOT_CUT);
}

/* Open MPI's own setting for that, in its versions 4 and 5. */
static bool wants_all_help(const struct options *options)
{
    static const char *const names[] = {"OMPI_MCA_orte_base_help_aggregate",
                                        "OMPI_MCA_opal_base_help_aggregate"};
    bool wants = options->output_files[STREAM_STDERR] != NULL;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = environment_get(&options->exports, names[i]);
        value = value ? value : getenv(names[i]);
        wants |= value && text_matches(value, "0 false");
    }
    return wants;
}

struct console *console_create(const struct options *options, uint32_t node_count,
                               const struct console_handlers *handlers, void *context)
{
    static const struct destinations_handlers own_handlers = {on_written, on_failed, on_idle};
    memory_keep_large_buffers();
    struct console *console = memory_new(1, sizeof *console);
    *console =
        (struct console){.options = options,
                         .node_count = node_count,
                         .handlers = handlers,
                         .context = context,
                         .fold = options->folds_output ? fold_create() : NULL,
                         .shows_all_help = wants_all_help(options),
                         .loader_lines = loader_lines_create(on_loader_lines_released, console)};
    destinations_init(&console->destinations, &own_handlers, console);
    for (enum stream stream = 0; options->pty_rank != START_NO_RANK && stream < STREAM_COUNT;
         stream++)
        sink_expect_raw(sink_of(console, stream));
    return console;
}

void console_describe(const struct console *console, struct start *start)
{
    const struct options *options = console->options;
    const bool shows_stdout = !options->output_files[STREAM_STDOUT] || options->files_are_copies;
    if (options->terminal == TERMINAL_ALWAYS ||
        (options->terminal == TERMINAL_AUTO && shows_stdout && isatty(STDOUT_FILENO))) {
        struct winsize size = {0};
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        start->flags |= START_TERMINAL;
        start->terminal_rows = size.ws_row;
        start->terminal_columns = size.ws_col;
    }
    if (is_one_file(console))
        start->flags |= START_ONE_FILE;

    uint32_t window = WINDOW_BUDGET / console->node_count;
    window =
        (window < LARGEST_WINDOW ? window : LARGEST_WINDOW) / (options->label ? LABEL_GROWTH : 1);
    start->output_window = window > SMALLEST_WINDOW ? window : SMALLEST_WINDOW;
}

static struct label_facts facts_of(const struct world *world, uint32_t rank, enum stream stream)
{
    const uint32_t node = world->node_of[rank];
    return (struct label_facts){world->id, world->size, rank, node, world->node_names.items[node],
                                stream};
}

/* The newest source of a stream is the one that earns its credit. */
static void add_source(const struct console *console, struct label_facts facts, struct sink *sink)
{
    struct rank_output *rank = rank_of(console, (struct rank_id){facts.world, facts.rank});
    struct source *source = sink_add_source(sink, rank);
    source->facts = facts;
    source->is_raw = facts.world == 0 && facts.rank == console->options->pty_rank &&
                     facts.stream == STREAM_STDOUT;
    source->label = source->is_raw ? NULL : console->options->label;
    source->earns_credit = true;
    source->copy = rank->sources[facts.stream];
    if (source->copy)
        source->copy->earns_credit = false;
    rank->sources[facts.stream] = source;
}

static struct sink *find_file(struct console *console, const struct label_facts *facts)
{
    struct buffer path = {0};
    label_expand(&path, console->options->output_files[facts->stream], facts);
    const struct destination *file =
        destinations_for_ranks(&console->destinations, buffer_text(&path),
                               facts->world ? DESTINATION_SPAWNED_FILE : DESTINATION_FILE);
    buffer_clear(&path);
    return file->sink;
}

void console_add_world(struct console *console, const struct world *world)
{
    console->worlds = memory_grow(console->worlds, console->world_count, sizeof *console->worlds);
    console->worlds[console->world_count++] =
        (struct world_output){world, memory_new(world->size, sizeof(struct rank_output))};
    if (console->fold)
        fold_add_world(console->fold, world);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        for (uint32_t rank = 0; console->options->output_files[stream] && rank < world->size;
             rank++) {
            const struct label_facts facts = facts_of(world, rank, stream);
            add_source(console, facts, find_file(console, &facts));
            if (console->options->files_are_copies && !console->fold)
                add_source(console, facts, sink_of(console, stream));
        }
    }
}

bool console_remove_world(struct console *console, const struct world *world)
{
    if (!console_is_idle(console) || loader_lines_holds_any(console->loader_lines))
        return false;
    struct world_output *own = world_of(console, world->id);
    for (struct rank_output *rank = own->ranks; rank < own->ranks + world->size; rank++) {
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
            for (struct source *source = rank->sources[stream], *copy = NULL; source;
                 source = copy) {
                copy = source->copy;
                sink_remove_source(source);
            }
        }
    }
    free(own->ranks);
    memory_remove(console->worlds, console->world_count--, (size_t)(own - console->worlds),
                  sizeof *own);
    return true;
}

bool console_is_creating(const struct console *console)
{
    return console->destinations.creating > 0;
}

static void write_folded(struct console *console, const struct message_output *output,
                         struct source *source)
{
    const bool has_file = console->options->output_files[output->stream];
    struct finding *failure = NULL;
    if (!has_file || console->options->files_are_copies)
        failure = fold_keep(console->fold, world_of(console, output->id.world)->world, output);
    if (has_file)
        sink_write(source, output->bytes.at, output->bytes.left, output->cut);
    else
        give_credit(console, source, output->bytes.left);
    if (failure)
        on_failed(console, failure);
}

void console_write(struct console *console, const struct message_output *output)
{
    const enum stream stream = output->stream;
    struct rank_output *rank = rank_of(console, output->id);
    if (!rank->sources[stream])
        add_source(console,
                   facts_of(world_of(console, output->id.world)->world, output->id.rank, stream),
                   sink_of(console, stream));
    if (console->fold) {
        write_folded(console, output, rank->sources[stream]);
        return;
    }

    const bool is_plain =
        !console->options->output_files[STREAM_STDERR] && !console->options->label;
    if (is_plain && loader_lines_take(console->loader_lines, &rank->loader, output)) {
        give_credit(console, rank->sources[stream], output->bytes.left);
        return;
    }
    struct buffer kept = {0};
    struct unpack bytes = output->bytes;
    if (stream == STREAM_STDERR && output->is_of_open_mpi && !console->shows_all_help &&
        help_filter_apply(&console->help_filter, output, rank->sources[stream]->facts.host, &kept))
        bytes = unpack_buffer(&kept);
    give_credit(console, rank->sources[stream], output->bytes.left - bytes.left);
    for (struct source *source = rank->sources[stream]; source; source = source->copy)
        sink_write(source, bytes.at, bytes.left, output->cut);
    buffer_clear(&kept);
}

void console_rank_ended(struct console *console, struct rank_id id, int wait_status)
{
    loader_lines_rank_ended(console->loader_lines, &rank_of(console, id)->loader, wait_status);
}

void console_forget_node(struct console *console, uint32_t node)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        sink_cut_off(sink_of(console, stream), node);
}

static void mention_help_left_out(struct console *console)
{
    const size_t count = console->help_filter.left_out;
    char *text = text_format("minirun: Open MPI's help was printed %zu more time%s by other ranks; "
                             "--mca orte_base_help_aggregate 0 shows all\n",
                             count, text_plural(count));
    if (count > 0)
        console_print(console, STREAM_STDERR, text);
    console->help_filter.left_out = 0;
    free(text);
}

static void print_heading(void *context, enum stream stream, const char *line)
{
    console_print(context, stream, line);
    console_wait(context);
}

/* Waiting for each piece keeps the memory bounded. */
static void print_piece(void *context, const char *bytes, size_t length)
{
    struct console *console = context;
    sink_write(console->unfolding, bytes, length, MERGE_ENDED);
    console_wait(console);
}

static void unfold(struct console *console, enum stream stream)
{
    console->unfolding = sink_add_source(sink_of(console, stream), console);
    struct finding *failure = fold_print(
        console->fold, stream, &(struct fold_printer){print_heading, print_piece, console});
    sink_remove_source(console->unfolding);
    if (failure)
        on_failed(console, failure);
}

void console_flush(struct console *console)
{
    for (enum stream stream = 0; console->fold && stream < STREAM_COUNT; stream++)
        unfold(console, stream);
    mention_help_left_out(console);
    loader_lines_release_all(console->loader_lines);
}

void console_say(struct console *console, const char *text)
{
    if (sink_backlog(sink_of(console, STREAM_STDERR)) < LARGEST_OWN_BACKLOG)
        console_print(console, STREAM_STDERR, text);
}

void console_print(struct console *console, enum stream stream, const char *text)
{
    sink_say(sink_of(console, stream), text);
}

struct console_file *console_file_create(struct console *console, const char *path,
                                         const char *what)
{
    struct console_file *file = memory_new(1, sizeof *file);
    file->destination = destinations_for_own_text(&console->destinations, path, what);
    return file;
}

void console_file_write(struct console_file *file, const char *text)
{
    if (sink_backlog(file->destination->sink) > LARGEST_FILE_BACKLOG)
        destinations_give_up(file->destination, "its reader is more than 16 MiB behind");
    if (!file->destination->failure)
        sink_say(file->destination->sink, text);
}

void console_file_close(struct console_file *file)
{
    sink_close(file->destination->sink);
}

bool console_file_is_stream(const struct console_file *file)
{
    return file->destination->is_stream;
}

const char *console_file_failure(const struct console_file *file)
{
    return file->destination->failure;
}

bool console_is_idle(const struct console *console)
{
    return console->destinations.busy == 0;
}

bool console_awaits_reader(const struct console *console)
{
    for (size_t i = 0; i < console->destinations.count; i++)
        if (sink_is_writing(console->destinations.each[i]->sink))
            return true;
    return false;
}

bool console_was_busy(struct console *console)
{
    const bool was_busy = console->was_busy || !console_is_idle(console);
    console->was_busy = false;
    return was_busy;
}

void console_discard(struct console *console)
{
    destinations_discard(&console->destinations);
}

void console_hurry(struct console *console)
{
    destinations_hurry(&console->destinations);
}

void console_wait(struct console *console)
{
    /* What was just added has not had its time yet. */
    if (console->destinations.reader_deadline)
        console_hurry(console);
    while (!console_is_idle(console))
        loop_turn();
}
