/* Holds back the loader's line when many ranks print it. */
#include "launcher/console/loader_lines.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "common/loop.h"
#include "common/memory.h"
#include "common/text.h"

#define HOLD_TIME 2.0

enum { LONGEST_LOADER_OUTPUT = 2048, MOST_LOADER_LINES = 64 };

struct loader_lines {
    loader_lines_released *released;
    void *context;
    struct list printed;
    struct loader_rank **holders;
    size_t holder_count;
    struct watch *deadline;
};

static bool is_from_loader(const char *line)
{
    return strstr(line, ": error while loading shared libraries: ") ||
           strstr(line, ": symbol lookup error: ") || strstr(line, "' not found (required by ") ||
           text_starts(line, "ERROR: ld.so: object '") ||
           text_ends(line, ": CPU ISA level is lower than required");
}

/* Is it nothing but the loader's lines, all of which have been printed? */
static bool is_repeat(struct loader_lines *lines, struct loader_rank *rank, struct unpack bytes)
{
    if (bytes.left == 0 || rank->held.length + bytes.left > LONGEST_LOADER_OUTPUT ||
        bytes.at[bytes.left - 1] != '\n' || memchr(bytes.at, '\0', bytes.left))
        return false;
    char *text = text_copy_part(bytes.at, bytes.left);
    bool repeats = !rank->has_printed_first;
    for (char *line = text, *end = NULL; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (list_contains(&lines->printed, line))
            continue;
        repeats = false;
        if (is_from_loader(line) && lines->printed.count < MOST_LOADER_LINES) {
            list_add(&lines->printed, line);
            rank->has_printed_first = true;
        }
    }
    free(text);
    return repeats;
}

static void release(const struct loader_lines *lines, struct loader_rank *rank)
{
    if (rank->held.length > 0)
        lines->released(lines->context, rank->id, unpack_buffer(&rank->held));
    buffer_clear(&rank->held);
}

void loader_lines_release_all(struct loader_lines *lines)
{
    for (size_t i = 0; i < lines->holder_count; i++)
        release(lines, lines->holders[i]);
    lines->holder_count = 0;
    loop_stop(lines->deadline);
}

bool loader_lines_holds_any(const struct loader_lines *lines)
{
    return lines->holder_count > 0;
}

static void on_deadline(void *lines)
{
    loader_lines_release_all(lines);
}

struct loader_lines *loader_lines_create(loader_lines_released *released, void *context)
{
    struct loader_lines *lines = memory_new(1, sizeof *lines);
    *lines = (struct loader_lines){
        .released = released, .context = context, .deadline = loop_timer(on_deadline, lines)};
    return lines;
}

bool loader_lines_take(struct loader_lines *lines, struct loader_rank *rank,
                       const struct message_output *output)
{
    if (output->stream != STREAM_STDERR || output->cut != MERGE_NOT_CUT ||
        !is_repeat(lines, rank, output->bytes)) {
        release(lines, rank);
        return false;
    }
    if (rank->has_failed)
        return true;
    rank->id = output->id;
    buffer_add(&rank->held, output->bytes.at, output->bytes.left);
    lines->holders = memory_grow(lines->holders, lines->holder_count, sizeof(struct loader_rank *));
    lines->holders[lines->holder_count++] = rank;
    if (!loop_is_started(lines->deadline))
        loop_start_after(lines->deadline, HOLD_TIME);
    return true;
}

void loader_lines_rank_ended(struct loader_lines *lines, struct loader_rank *rank, int wait_status)
{
    /* For a symbol version that is missing, the loader exits with 1. */
    const int status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0;
    rank->has_failed = status == STATUS_CANNOT_LOAD || status == 1;
    if (rank->has_failed)
        buffer_clear(&rank->held);
    release(lines, rank);
}
