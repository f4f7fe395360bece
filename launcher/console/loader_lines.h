/* When a program cannot load, every rank prints the same line. Only the first is worth reading,
 * since the report names the other ranks. But a rank that runs may print such a line too.
 *
 * So a line that another rank has printed is held back for a moment. It is dropped only if it turns
 * out to be the last words of a rank that exits as the loader does. */
#pragma once

#include "protocol/message.h"

struct loader_lines;

/* What is known of one rank. Starts zeroed. */
struct loader_rank {
    struct buffer held;
    struct rank_id id;
    bool has_printed_first;
    bool has_failed;
};

/* Held text is to be printed after all. */
typedef void loader_lines_released(void *context, struct rank_id id, struct unpack text);

struct loader_lines *loader_lines_create(loader_lines_released *released, void *context);
/* Sees all of a rank's output. Returns whether it has taken this piece. If not, it has released
 * what it held of the rank. */
bool loader_lines_take(struct loader_lines *lines, struct loader_rank *rank,
                       const struct message_output *output);
void loader_lines_rank_ended(struct loader_lines *lines, struct loader_rank *rank, int wait_status);
void loader_lines_release_all(struct loader_lines *lines);
bool loader_lines_holds_any(const struct loader_lines *lines);
