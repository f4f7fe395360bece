/* For --gpus-per-rank: what this node has, and what its scheduler or user has made visible. */
#pragma once

#include "protocol/gpus.h"

/* `environment` is the ranks'. */
struct gpus gpus_describe(const struct list *environment);
