/* Forwards the ranks' stdout and stderr. */
#include "daemon/output.h"

#include "common/file.h"
#include "common/memory.h"
#include "daemon/ending.h"
#include "daemon/postmortem.h"
#include "daemon/ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    STDERR_TAIL = 8192,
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
    bool reading_to_end;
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
    if (stream->source.held.length >= stream->source.merge->hold_limit)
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
    struct buffer head = daemon_about_rank(stream->rank);
    pack_u32(&head, stream->stream);
    pack_u32(&head, cut);
    link_send_bulk(stream->rank->local->daemon->link, MESSAGE_OUTPUT, &head, &bytes);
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
    if (stream->stream == STREAM_STDERR) {
        const char *news = held->bytes + held->length - length;
        if (stream->rank->stderr_tail.length < STDERR_TAIL)
            postmortem_hear_first_words(stream->rank, news);
        buffer_add_tail(&stream->rank->stderr_tail, news, length, STDERR_TAIL);
    }
    merge_offer(&stream->source, length);
    read_while_there_is_room(stream);
}

/* Returns whether the pipe is still open. A terminal ends with EIO rather than 0. */
static bool read_some(struct rank_output *stream, size_t most)
{
    struct buffer *held = &stream->source.held;
    const ssize_t got = read(stream->fd, buffer_reserve(held, most), most);
    const bool open = got > 0 || (got < 0 && errno == EAGAIN && !output.reading_to_end);
    buffer_commit(held, got > 0 ? (size_t)got : 0);
    if (got > 0)
        offer(stream, (size_t)got);
    else if (held->length == 0)
        buffer_clear(held);
    /* A rank that fills its pipe is in a hurry: let it write more at a time. */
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
    ending_advance(stream->rank->local->daemon);
}

/* Without output processing, so that the user's own terminal gets the bytes as they were written.
 */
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

int output_connect(struct rank *rank, enum stream stream, int *fd)
{
    const struct start *start = &rank->local->start;
    const bool wants_terminal = stream == STREAM_STDOUT && (start->flags & START_TERMINAL);
    int ends[2];
    /* A node has only so many terminals; the ranks beyond them get pipes. */
    if ((!wants_terminal || open_terminal(start, ends) < 0) && pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    ends[0] = file_move_up(ends[0]);
    struct channel *channel = &output.channels[start->flags & START_ONE_FILE ? 0 : stream];
    struct rank_output *own = &rank->outputs[stream];
    *own =
        (struct rank_output){.rank = rank,
                             .stream = stream,
                             .fd = ends[0],
                             .readable = loop_on_readable(ends[0], on_readable, own),
                             .source = {.merge = &channel->merge, .writer = rank, .context = own}};
    file_set_nonblocking(own->fd);
    output.open_pipes++;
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
    struct channel *channel = &output.channels[unpack_below(&message->body, STREAM_COUNT)];
    channel->credit += unpack_u32(&message->body);
    if (output.prepared)
        merge_resume(&channel->merge);
    ending_advance(daemon);
}

void output_read_waiting(struct rank_output *stream)
{
    int waiting = 0;
    if (stream->fd >= 0 && ioctl(stream->fd, FIONREAD, &waiting) == 0 && waiting > 0)
        read_some(stream, (size_t)waiting);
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
    ranks_for_each(daemon, read_rank_to_end, NULL);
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
