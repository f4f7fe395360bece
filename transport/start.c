/* How one node is to run its ranks of one world. */
#include "transport/start.h"

#include <sys/resource.h>

const int start_limit_resources[START_LIMIT_COUNT] = {RLIMIT_STACK, RLIMIT_CORE, RLIMIT_NOFILE};

void start_pack(struct buffer *out, const struct start *start)
{
    pack_u32(out, start->flags);
    pack_u32(out, start->stdin_rank);
    pack_u32(out, start->output_window);
    pack_u32(out, start->terminal_rows);
    pack_u32(out, start->terminal_columns);
    for (int i = 0; i < START_LIMIT_COUNT; i++)
        pack_u64(out, start->limits[i]);
    pack_list(out, &start->environment);
    pack_list(out, &start->bindings);
}

struct start start_unpack(struct unpack *in)
{
    struct start start = {.flags = unpack_u32(in)};
    start.stdin_rank = unpack_u32(in);
    start.output_window = unpack_u32(in);
    start.terminal_rows = unpack_u32(in);
    start.terminal_columns = unpack_u32(in);
    for (int i = 0; i < START_LIMIT_COUNT; i++)
        start.limits[i] = unpack_u64(in);
    unpack_list(in, &start.environment);
    unpack_list(in, &start.bindings);
    return start;
}
