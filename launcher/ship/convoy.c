/* Each piece is read once. The slowest node sets the pace, even if it does not need the file, so
 * that neither the launcher nor a relay has to hold much. */
#include "launcher/ship/convoy.h"

#include "common/memory.h"
#include "common/task.h"
#include "launcher/relay/relay.h"

enum { PIECE_SIZE = 512 * 1024, PIECES_UNDER_WAY = 6 };

struct receiver {
    struct convoy *convoy;
    struct node *node;
    unsigned unanswered;
};

struct convoy {
    struct convoy *earlier; /* all are kept */
    struct job *job;
    const struct convoy_handlers *handlers;
    void *context;
    struct receiver *receivers;
    size_t count;

    bool is_reading; /* then the rest is the thread's */
    const struct ship_file *file;
    off_t offset;
    struct buffer piece;
    bool has_failed;
    struct error error;
};

struct convoy *convoy_create(const struct ship_file *file, struct node *const *nodes, size_t count,
                             const struct convoy_handlers *handlers, void *context)
{
    struct convoy *convoy = memory_new(1, sizeof *convoy);
    *convoy = (struct convoy){.job = nodes[0]->job,
                              .handlers = handlers,
                              .context = context,
                              .receivers = memory_new(count, sizeof(struct receiver)),
                              .count = count,
                              .file = file};
    static struct convoy *latest;
    convoy->earlier = latest;
    latest = convoy;
    for (size_t i = 0; i < count; i++)
        convoy->receivers[i] = (struct receiver){convoy, nodes[i], 0};
    return convoy;
}

static void on_stored(void *context, struct unpack *answer)
{
    struct receiver *receiver = context;
    const struct convoy *convoy = receiver->convoy;
    struct finding *failure = message_findings_unpack(answer);
    receiver->unanswered--;
    if (failure)
        convoy->handlers->not_stored(convoy->context, receiver->node, failure);
    job_advance(convoy->job);
}

static void send_piece(struct convoy *convoy)
{
    struct relay_target *targets = memory_new(convoy->count, sizeof *targets);
    size_t count = 0;
    for (struct receiver *one = convoy->receivers; one < convoy->receivers + convoy->count; one++) {
        if (!one->node->preparing)
            continue;
        one->unanswered++;
        targets[count++] =
            (struct relay_target){.node = one->node->id, .answered = on_stored, .context = one};
    }
    relay_send(convoy->job->parts.relay, MESSAGE_FILE,
               ship_file_pack_piece(convoy->file, convoy->offset, &convoy->piece), targets, count);
    convoy->offset += (off_t)convoy->piece.length;
}

static void read_piece(void *context)
{
    struct convoy *convoy = context;
    convoy->has_failed = ship_file_read(convoy->file, convoy->offset, PIECE_SIZE, &convoy->piece,
                                        &convoy->error) < 0;
}

static void on_read(void *context)
{
    struct convoy *convoy = context;
    convoy->is_reading = false;
    if (convoy->has_failed)
        convoy->handlers->not_read(convoy->context, &convoy->error);
    else
        send_piece(convoy);
    buffer_clear(&convoy->piece);
    job_advance(convoy->job);
}

bool convoy_advance(struct convoy *convoy)
{
    if (convoy->is_reading)
        return false;
    bool is_wanted = false;
    unsigned under_way = 0;
    for (const struct receiver *one = convoy->receivers; one < convoy->receivers + convoy->count;
         one++) {
        is_wanted |= one->node->preparing;
        if (one->node->preparing && one->unanswered > under_way)
            under_way = one->unanswered;
    }
    if (!is_wanted || convoy->has_failed || convoy->offset == convoy->file->version.st_size)
        return under_way == 0;
    convoy->is_reading =
        under_way < PIECES_UNDER_WAY &&
        relay_lag(convoy->job->parts.relay) < (uint64_t)PIECES_UNDER_WAY * PIECE_SIZE;
    if (convoy->is_reading)
        task_run(read_piece, on_read, convoy);
    return false;
}
