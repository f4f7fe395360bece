/* Where the ranks' output goes. Each stream of each rank is a tap, which flows into an outlet:
 * our stdout, our stderr or a file. */
#include "launcher/console/console.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/console/outlet.h"
#include "launcher/report/report_echo.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Long enough for ranks to be killed, and for their last words to arrive. */
#define PATIENCE_WHEN_INTERRUPTED 3.0

enum {
    WINDOW_BUDGET = 8 * 1024 * 1024,
    SMALLEST_WINDOW = 16 * 1024,
    LARGEST_WINDOW = 1024 * 1024,
    /* A label can make an empty line many times as long. */
    LABEL_GROWTH = 4,
    LARGEST_OWN_BACKLOG = 4 * 1024 * 1024,
};

static struct {
    struct job *job;
    bool one_file;
    struct outlet *outlets[STREAM_COUNT];
    struct tap *own_words;
    struct watch *patience;
    bool was_busy;
} console;

static void on_written(void *owner, size_t length)
{
    const struct tap *tap = owner;
    console.was_busy = true;
    if (!tap->creditor)
        return;
    struct buffer credit = {0};
    pack_u32(&credit, console.one_file ? 0 : tap->facts.stream);
    pack_u32(&credit, (uint32_t)length);
    link_send(tap->creditor, MESSAGE_OUTPUT_CREDIT, &credit);
}

static void on_idle(const char *name, int error)
{
    if (error == EPIPE) {
        /* As for any program in a pipeline, that is an ending that needs no words. */
        struct finding *reason =
            finding_create("run", "output-closed", name, "the reader of %s has gone", name);
        reason->status = STATUS_SIGNAL_BASE + SIGPIPE;
        struct incident *incident = job_interrupt(console.job, SIGTERM, reason);
        if (incident)
            incident->told = true;
    } else if (error) {
        job_interrupt(console.job, SIGTERM,
                      finding_create("run", "output-lost", name, "cannot write to %s: %s", name,
                                     strerror(error)));
    }
    job_advance(console.job);
}

static const struct outlet_handlers handlers = {on_written, on_idle};

void console_open(struct job *job)
{
    struct stat out;
    struct stat err;
    memory_keep_large_buffers();
    console.job = job;
    console.one_file = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
                       out.st_dev == err.st_dev && out.st_ino == err.st_ino;
    console.outlets[STREAM_STDOUT] = outlet_for_stream(STREAM_STDOUT, &handlers);
    console.outlets[STREAM_STDERR] = console.one_file ? console.outlets[STREAM_STDOUT]
                                                      : outlet_for_stream(STREAM_STDERR, &handlers);
    console.own_words = outlet_add_tap(console.outlets[STREAM_STDERR], &console);
    console.own_words->facts.stream = STREAM_STDERR;
    console.own_words->starts_own_line = true;
}

void console_describe(struct start *start)
{
    const struct options *options = &console.job->options;
    const bool shows_stdout = !options->output_files[STREAM_STDOUT] || options->files_are_copies;
    if (options->terminal == TERMINAL_ALWAYS ||
        (options->terminal == TERMINAL_AUTO && shows_stdout && isatty(STDOUT_FILENO))) {
        struct winsize size = {0};
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        start->flags |= START_TERMINAL;
        start->terminal_rows = size.ws_row;
        start->terminal_columns = size.ws_col;
    }
    if (console.one_file)
        start->flags |= START_ONE_FILE;
    uint32_t window = WINDOW_BUDGET / console.job->node_count;
    window =
        (window < LARGEST_WINDOW ? window : LARGEST_WINDOW) / (options->label ? LABEL_GROWTH : 1);
    start->output_window = window > SMALLEST_WINDOW ? window : SMALLEST_WINDOW;
}

static struct label_facts facts_of(const struct member *member, enum stream stream)
{
    const struct world *world = &member->roster->world;
    const struct node *node = roster_node_of(member);
    return (struct label_facts){world->id, world->size,      member->rank,
                                node->id,  node->host->name, stream};
}

/* The newest tap of a stream is the one that earns its credit. */
static void add_tap(struct member *member, enum stream stream, struct outlet *outlet)
{
    struct tap *tap = outlet_add_tap(outlet, member);
    tap->facts = facts_of(member, stream);
    tap->label = console.job->options.label;
    tap->creditor = roster_node_of(member)->link;
    tap->copy = member->taps[stream];
    if (tap->copy)
        tap->copy->creditor = NULL;
    member->taps[stream] = tap;
}

int console_add_world(struct roster *roster, struct error *error)
{
    const struct options *options = &console.job->options;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        for (uint32_t rank = 0; options->output_files[stream] && rank < roster->world.size;
             rank++) {
            const struct label_facts facts = facts_of(&roster->members[rank], stream);
            struct buffer path = {0};
            label_expand(&path, options->output_files[stream], &facts);
            struct outlet *file = outlet_for_file(buffer_text(&path), &handlers, error);
            buffer_clear(&path);
            if (!file)
                return -1;
            add_tap(&roster->members[rank], stream, file);
            if (options->files_are_copies)
                add_tap(&roster->members[rank], stream, console.outlets[stream]);
        }
    }
    return 0;
}

void console_receive(struct node *node, struct message *message)
{
    struct member *member = roster_read_member(node, &message->body);
    const enum stream stream = unpack_below(&message->body, STREAM_COUNT);
    const enum merge_cut cut = unpack_below(&message->body, MERGE_INTERRUPTED + 1);
    if (message->body.failed)
        return;
    if (!member->taps[stream])
        add_tap(member, stream, console.outlets[stream]);
    const struct options *options = &console.job->options;
    if (stream == STREAM_STDERR && cut == MERGE_NOT_CUT && !options->output_files[stream] &&
        !options->label && report_echo_is_repeat(message->body.at, message->body.left)) {
        on_written(member->taps[stream], message->body.left);
        return;
    }
    for (struct tap *tap = member->taps[stream]; tap; tap = tap->copy)
        outlet_pour(tap, message->body.at, message->body.left, cut);
}

void console_forget_node(const struct node *node)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        outlet_cut_off(console.outlets[stream], node->id);
}

void console_say(const char *text)
{
    if (console.own_words->source.held.length < LARGEST_OWN_BACKLOG)
        outlet_pour(console.own_words, text, strlen(text), MERGE_ENDED);
}

bool console_is_idle(void)
{
    return outlet_all_are_idle();
}

bool console_was_busy(void)
{
    const bool was_busy = console.was_busy || !console_is_idle();
    console.was_busy = false;
    return was_busy;
}

void console_discard(void)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        outlet_discard_if_stuck(console.outlets[stream]);
}

static void on_patience_lost(void *unused)
{
    (void)unused;
    console_discard();
    loop_start_after(console.patience, PATIENCE_WHEN_INTERRUPTED);
}

void console_lose_patience(void)
{
    console.patience = loop_timer(on_patience_lost, NULL);
    loop_start_after(console.patience, PATIENCE_WHEN_INTERRUPTED);
}

void console_say_last(const char *text)
{
    const struct outlet *outlet = console.outlets[STREAM_STDERR];
    if (outlet && outlet_is_abandoned(outlet))
        return;
    if (outlet && outlet_is_mid_line(outlet))
        file_write_all(STDERR_FILENO, "\n", 1);
    file_write_all(STDERR_FILENO, text, strlen(text));
}
