/* Forwards the ranks' stdout and stderr. */
#include "daemon/output.h"

#include "common/file.h"
#include "common/memory.h"
#include "daemon/traceback.h"
#include "diagnose/backtrace.h"
#include "diagnose/explain.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    STDERR_TAIL = 24 * 1024, /* enough for a backtrace of C++ */
    FIRST_WORDS = 8192,
    /* All streams together hold about twice this, however many there are. */
    HOLD_BUDGET = 8 * 1024 * 1024,
    SMALLEST_HOLD = 4096,
    LARGEST_HOLD = 256 * 1024,
    USUAL_PIPE_SIZE = 64 * 1024,
};

struct channel {
    struct merge merge;
    int64_t credit; /* may dip below zero, so that a line need not be split to fit */
};

static struct {
    struct channel channels[STREAM_COUNT];
    bool prepared;
    size_t open_pipes;
    bool job_is_over;
    bool has_flowed;
    bool reading_to_end;
    struct list ignored_preloads;
} output;

static bool has_credit(void *context)
{
    const struct channel *channel = context;
    return channel->credit > 0;
}

static void read_while_there_is_room(struct rank_output *stream)
{
    if (!stream->readable)
        return;
    const bool is_full = stream->source.held.length >= stream->source.merge->hold_limit;
    stream->was_held_up |= is_full;
    if (is_full)
        loop_stop(stream->readable);
    else if (!loop_is_started(stream->readable))
        loop_start(stream->readable);
    if (output.reading_to_end && loop_is_started(stream->readable))
        loop_trigger(stream->readable);
}

static void send_output(void *context, struct merge_source *source, struct buffer bytes,
                        enum merge_cut cut)
{
    struct channel *channel = context;
    struct rank_output *stream = source->context;
    channel->credit -= (int64_t)bytes.length;
    const struct message_output head = {.id = daemon_rank_id(stream->rank),
                                        .stream = stream->stream,
                                        .cut = cut,
                                        .is_of_open_mpi =
                                            stream->rank->program->links_pmix ||
                                            (stream->rank->protocols & PROTOCOL_PMIX)};
    link_send_bulk(stream->rank->local->daemon->link, MESSAGE_OUTPUT, message_output_pack(&head),
                   bytes);
    read_while_there_is_room(stream);
}

void output_prepare(const struct local_world *local)
{
    static const struct merge_sink sink = {has_credit, send_output};
    memory_keep_large_buffers();
    size_t hold = LARGEST_HOLD;
    const size_t streams = STREAM_COUNT * (size_t)local->daemon->unended_ranks;
    while (hold > SMALLEST_HOLD && hold * streams > HOLD_BUDGET)
        hold /= 2;
    for (int i = 0; i < STREAM_COUNT; i++) {
        struct channel *channel = &output.channels[i];
        if (!output.prepared) {
            merge_init(&channel->merge, &sink, channel, hold);
            channel->credit = local->start.output_window;
        }
        channel->merge.hold_limit = hold;
    }
    output.prepared = true;
}

static void offer(struct rank_output *stream, size_t length)
{
    const struct buffer *held = &stream->source.held;
    const char *fresh = held->bytes + held->length - length;
    traceback_scan(stream->rank, stream->stream, fresh, length);
    if (stream->stream == STREAM_STDERR) {
        /* The loader only prints a line about a missing preload, and then runs the program. */
        if (stream->rank->stderr_tail.length < FIRST_WORDS)
            daemon_report(stream->rank->local->daemon,
                          explain_ignored_preloads(fresh, &output.ignored_preloads));
        backtrace_add_to_tail(&stream->rank->stderr_tail, fresh, length, STDERR_TAIL);
    }
    merge_offer(&stream->source, length);
    if (stream->is_live)
        merge_cut(&stream->source, MERGE_ENDED);
    read_while_there_is_room(stream);
}

/* Returns whether the pipe is still open. A terminal ends with EIO rather than 0. */
static bool read_some(struct rank_output *stream, size_t most)
{
    struct buffer *held = &stream->source.held;
    const ssize_t got = read(stream->fd, buffer_reserve(held, most), most);
    const bool open = got > 0 || (got < 0 && errno == EAGAIN && !output.reading_to_end);
    buffer_commit(held, got > 0 ? (size_t)got : 0);
    output.has_flowed |= got > 0;
    if (got > 0 && output.job_is_over)
        stream->late_bytes += (size_t)got;
    if (got > 0)
        offer(stream, (size_t)got);
    else if (held->length == 0)
        buffer_clear(held);
    /* A rank that fills its pipe writes fast, and gains from a larger one. */
    if (got == USUAL_PIPE_SIZE && most > USUAL_PIPE_SIZE)
        fcntl(stream->fd, F_SETPIPE_SZ, (int)most);
    return open;
}

static void on_readable(void *context)
{
    struct rank_output *stream = context;
    if (read_some(stream, stream->source.merge->hold_limit))
        return;
    loop_destroy(&stream->readable);
    file_close(&stream->fd);
    output.open_pipes--;
    merge_cut(&stream->source, MERGE_ENDED);
    daemon_advance(stream->rank->local->daemon);
}

/* Output processing is off, so that the user's terminal gets the bytes unchanged. */
static int open_terminal(const struct start *start, int ends[2])
{
    const struct winsize size = {.ws_row = (unsigned short)start->terminal_rows,
                                 .ws_col = (unsigned short)start->terminal_columns};
    struct termios mode;
    if (openpty(&ends[0], &ends[1], NULL, NULL, &size) < 0)
        return -1;
    tcgetattr(ends[1], &mode);
    mode.c_oflag &= ~(tcflag_t)OPOST;
    tcsetattr(ends[1], TCSANOW, &mode);
    for (int i = 0; i < 2; i++)
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
    return 0;
}

struct rank_output *output_watch(struct rank *rank, enum stream stream, int fd)
{
    struct channel *channel =
        &output.channels[rank->local->start.flags & START_ONE_FILE ? 0 : stream];
    struct rank_output *own = &rank->outputs[stream];
    fd = file_move_up(fd);
    *own =
        (struct rank_output){.rank = rank,
                             .stream = stream,
                             .fd = fd,
                             .readable = loop_on_readable(fd, on_readable, own),
                             .source = {.merge = &channel->merge, .writer = rank, .context = own}};
    file_set_nonblocking(fd);
    output.open_pipes++;
    return own;
}

int output_connect(struct rank *rank, enum stream stream, int *fd)
{
    const struct start *start = &rank->local->start;
    const bool wants_terminal = stream == STREAM_STDOUT && (start->flags & START_TERMINAL);
    int ends[2];
    /* A node has only so many terminals; the ranks beyond them get pipes. */
    if ((!wants_terminal || open_terminal(start, ends) < 0) && pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    output_watch(rank, stream, ends[0]);
    *fd = ends[1];
    return 0;
}

void output_add_error(struct rank *rank, const char *text)
{
    struct rank_output *stream = &rank->outputs[STREAM_STDERR];
    if (!stream->rank || !*text || stream->source.held.length > HOLD_BUDGET)
        return;
    buffer_add(&stream->source.held, text, strlen(text));
    offer(stream, strlen(text));
}

void output_receive_credit(struct daemon *daemon, struct message *message)
{
    const struct message_credit credit = message_credit_unpack(&message->body);
    struct channel *channel = &output.channels[credit.stream];
    channel->credit += credit.length;
    if (output.prepared)
        merge_resume(&channel->merge);
    daemon_advance(daemon);
}

void output_read_waiting(struct rank_output *stream)
{
    int waiting = 0;
    if (stream->readable && ioctl(stream->fd, FIONREAD, &waiting) == 0 && waiting > 0)
        read_some(stream, (size_t)waiting);
}

static void find_held_up(struct rank *rank, void *context)
{
    uint64_t *least = context;
    for (struct rank_output *stream = rank->outputs; stream < rank->outputs + STREAM_COUNT;
         stream++) {
        if (stream->readable && stream->was_held_up && stream->late_bytes < *least)
            *least = stream->late_bytes;
        stream->was_held_up = !loop_is_started(stream->readable);
    }
}

uint64_t output_least_held_up(struct daemon *daemon)
{
    uint64_t least = UINT64_MAX;
    output.job_is_over = true;
    daemon_for_each_rank(daemon, find_held_up, &least);
    return least;
}

bool output_has_flowed(void)
{
    const bool has_flowed = output.has_flowed;
    output.has_flowed = false;
    return has_flowed;
}

static void read_rank_to_end(struct rank *rank, void *unused)
{
    (void)unused;
    for (int i = 0; i < STREAM_COUNT; i++)
        read_while_there_is_room(&rank->outputs[i]);
}

void output_read_to_end(struct daemon *daemon)
{
    output.reading_to_end = true;
    daemon_for_each_rank(daemon, read_rank_to_end, NULL);
}

bool output_is_closed(void)
{
    return output.open_pipes == 0;
}

bool output_is_sent(void)
{
    return merge_is_empty(&output.channels[STREAM_STDOUT].merge) &&
           merge_is_empty(&output.channels[STREAM_STDERR].merge);
}

bool output_has_ended(const struct rank *rank)
{
    for (int i = 0; i < STREAM_COUNT; i++)
        if (rank->outputs[i].readable || rank->outputs[i].source.queued ||
            rank->outputs[i].source.held.length > 0)
            return false;
    return true;
}

void output_clear(struct rank *rank)
{
    for (int i = 0; i < STREAM_COUNT; i++)
        merge_forget(&rank->outputs[i].source);
    buffer_clear(&rank->stderr_tail);
}
