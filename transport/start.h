/* The body of MESSAGE_START: how one node is to run its ranks of one world. */
#ifndef TRANSPORT_START_H
#define TRANSPORT_START_H

#include "common/pack.h"

/* In a rank's environment: the names of the variables that minirun added for that rank alone. */
#define ADDED_VARIABLES "MINIRUN_ADDED_VARIABLES"

enum start_flag {
    START_OFFER_PMIX = 1 << 0,
    START_OFFER_PMI = 1 << 1,
    START_TERMINAL = 1 << 2,       /* stdout is to be a terminal */
    START_ONE_FILE = 1 << 3,       /* stdout and stderr end up in the same place */
    START_SHARE_TOPOLOGY = 1 << 4, /* allowed to, if it helps */
    START_DEBUG_DLOPEN = 1 << 5,
    START_SHIPPED = 1 << 6,
};

enum { START_LIMIT_COUNT = 3, START_NO_RANK = INT32_MAX };

/* The resources whose soft limits ranks take from the launcher. */
extern const int start_limit_resources[START_LIMIT_COUNT];

struct start {
    uint32_t flags;
    uint32_t stdin_rank;
    uint32_t output_window; /* the first credit for each stream */
    uint32_t terminal_rows;
    uint32_t terminal_columns;
    uint64_t limits[START_LIMIT_COUNT];
    struct list environment; /* decided after the orders were sent */
    struct list bindings;    /* for each of the node's ranks, a CPU list or ""; or none at all */
};

void start_pack(struct buffer *out, const struct start *start);
struct start start_unpack(struct unpack *in);

#endif
