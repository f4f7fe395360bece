/* Open MPI's rank files, whose lines such as "rank 0=n2 slot=1:0-3" pin each rank. */
#pragma once

#include "common/list.h"

#include <stdint.h>

enum { EVERY_NUMBER = INT32_MAX };

/* Some cores, counted within a package or, if that is EVERY_NUMBER, within the node. */
struct core_span {
    uint32_t package;
    uint32_t first;
    uint32_t last; /* or EVERY_NUMBER */
};

struct pin {
    char *host;
    bool is_relative; /* the host is +nK, the one at `position` K among the job's */
    uint32_t position;
    struct core_span *spans; /* none if it is not to be bound */
    size_t span_count;
};

struct rank_file {
    struct pin *pins; /* by rank */
    uint32_t count;
};

int rank_file_read(struct rank_file *file, const char *path, struct error *error);
void rank_file_clear(struct rank_file *file);
