/* --gpus-per-rank: divides one node's GPUs among its ranks. */
#pragma once

#include "common/finding.h"
#include "protocol/gpus.h"

struct gpu_taker {
    const struct list *environment; /* its program's own, which may have a list */
    const char *cpus;               /* empty if it is not bound */
};

struct gpu_demand {
    const struct gpus *node;
    bool is_in_batch_job;
    uint32_t per_rank;
    struct gpu_taker *ranks;
    size_t rank_count;
};

/* Adds to `settings` an item for each rank, with a NAME=VALUE on each of its lines. Returns NULL,
 * or why there are too few. */
struct finding *gpu_shares_divide(const struct gpu_demand *demand, struct list *settings);
