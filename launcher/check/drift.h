/* Finds the libraries whose path or build-id differs from that on most nodes. */
#pragma once

#include "launcher/check/node_check.h"

/* Starts zeroed. */
struct drift {
    struct versions *each; /* one for each library */
    size_t count;
};

void drift_add(struct drift *drift, const struct node *node, const struct diagnosis *diagnosis);
/* Notes a warning for each, and marks the nodes. */
void drift_conclude(struct drift *drift, struct job *job, struct node_check *checks);
json_t *drift_describe(const struct drift *drift);
