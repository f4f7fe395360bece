/* Outputs are equal if their digests are. The largest group comes first, so that the odd ranks are
 * the last thing on the screen. */
#include "launcher/console/fold.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "common/limit.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/text/host_range.h"

struct folded_rank {
    struct rank_id id;
    char *node;
    struct spool_stream streams[STREAM_COUNT];
    uint8_t digest[crypto_generichash_BYTES]; /* of the stream that is being printed */
};

struct fold {
    struct spool spool;
    struct folded_rank *ranks; /* by global rank, until they are printed */
    size_t count;
    bool has_failed;
};

struct group {
    const struct folded_rank *first;
    size_t count;
};

struct fold *fold_create(void)
{
    return memory_new(1, sizeof(struct fold));
}

void fold_add_world(struct fold *fold, const struct world *world)
{
    for (uint32_t rank = 0; rank < world->size; rank++) {
        fold->ranks = memory_grow(fold->ranks, fold->count, sizeof *fold->ranks);
        fold->ranks[fold->count++] =
            (struct folded_rank){.id = {world->id, rank},
                                 .node = text_copy(world->node_names.items[world->node_of[rank]])};
    }
}

static struct finding *fail(struct fold *fold)
{
    const char *reason = fold->spool.is_hung ? "its file system hangs" : limit_strerror(errno);
    if (fold->has_failed)
        return NULL;
    fold->has_failed = true;
    struct finding *failure =
        finding_create(STAGE_RUN, FINDING_OUTPUT_LOST, spool_directory(),
                       "--fold cannot keep the output in %s: %s", spool_directory(), reason);
    finding_detail(failure, DETAIL_TRY,
                   "set TMPDIR to a directory with room for all ranks' output");
    return failure;
}

struct finding *fold_keep(struct fold *fold, const struct world *world,
                          const struct message_output *output)
{
    struct folded_rank *rank = &fold->ranks[world->first_global_rank + output->id.rank];
    if (fold->has_failed || output->bytes.left == 0 ||
        spool_add(&fold->spool, &rank->streams[output->stream], output->bytes.at,
                  output->bytes.left) == 0)
        return NULL;
    return fail(fold);
}

static void add_to_digest(void *state, const char *bytes, size_t length)
{
    crypto_generichash_update(state, (const uint8_t *)bytes, length);
}

static int take_digest(const struct fold *fold, struct folded_rank *rank, enum stream stream)
{
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof rank->digest);
    /* Ranks of different worlds have the same numbers, and so cannot share a heading. */
    add_to_digest(&state, (const char *)&rank->id.world, sizeof rank->id.world);
    const int result = spool_read(&fold->spool, &rank->streams[stream], add_to_digest, &state);
    crypto_generichash_final(&state, rank->digest, sizeof rank->digest);
    return result;
}

static int compare_ids(struct rank_id one, struct rank_id other)
{
    return one.world != other.world ? (one.world < other.world ? -1 : 1)
                                    : (int)one.rank - (int)other.rank;
}

static int by_digest(const void *first, const void *second)
{
    const struct folded_rank *one = first;
    const struct folded_rank *other = second;
    const int order = memcmp(one->digest, other->digest, sizeof one->digest);
    return order ? order : compare_ids(one->id, other->id);
}

static int by_size(const void *first, const void *second)
{
    const struct group *one = first;
    const struct group *other = second;
    if (one->count != other->count)
        return one->count > other->count ? -1 : 1;
    return compare_ids(one->first->id, other->first->id);
}

/* Sorts the ranks, and returns the number of groups. */
static size_t find_groups(struct fold *fold, struct group *groups)
{
    qsort(fold->ranks, fold->count, sizeof *fold->ranks, by_digest);
    size_t count = 0;
    for (const struct folded_rank *rank = fold->ranks; rank < fold->ranks + fold->count; rank++) {
        if (count == 0 || memcmp(rank->digest, rank[-1].digest, sizeof rank->digest) != 0)
            groups[count++].first = rank;
        groups[count - 1].count++;
    }
    qsort(groups, count, sizeof *groups, by_size);
    return count;
}

static bool is_empty(const struct spool_stream *stream)
{
    return stream->head.length == 0 && !stream->first_piece;
}

static char *write_heading(struct group group, enum stream stream)
{
    struct list names = {0};
    uint32_t *numbers = memory_new(group.count, sizeof *numbers);
    for (size_t i = 0; i < group.count; i++) {
        list_add(&names, group.first[i].node);
        numbers[i] = group.first[i].id.rank;
    }
    char *nodes = host_range_fold(&names);
    char *ranks = host_range_fold_numbers(numbers, group.count);
    char *heading =
        text_format("==> %s, %srank%s %s%s <==\n", nodes, group.first->id.world ? "spawned " : "",
                    text_plural(group.count), ranks,
                    stream == STREAM_STDERR                   ? ", stderr"
                    : is_empty(&group.first->streams[stream]) ? ", no output"
                                                              : "");
    free(ranks);
    free(nodes);
    free(numbers);
    list_clear(&names);
    return heading;
}

struct finding *fold_print(struct fold *fold, enum stream stream,
                           const struct fold_printer *printer)
{
    struct finding *failure = NULL;
    bool has_output = false;
    for (struct folded_rank *rank = fold->ranks; fold->ranks && rank < fold->ranks + fold->count;
         rank++) {
        has_output |= !is_empty(&rank->streams[stream]);
        if (take_digest(fold, rank, stream) < 0)
            finding_append(&failure, fail(fold));
    }
    if (!fold->ranks || !has_output)
        return failure;
    struct group *groups = memory_new(fold->count, sizeof *groups);
    const size_t count = find_groups(fold, groups);
    for (const struct group *group = groups; group < groups + count; group++) {
        const struct spool_stream *output = &group->first->streams[stream];
        /* A rank that alone prints nothing is odd. One that has no complaint is not. */
        if (stream == STREAM_STDERR && is_empty(output))
            continue;
        char *heading = write_heading(*group, stream);
        printer->heading(printer->context, stream, heading);
        free(heading);
        if (spool_read(&fold->spool, output, printer->piece, printer->context) < 0)
            finding_append(&failure, fail(fold));
    }
    free(groups);
    return failure;
}
