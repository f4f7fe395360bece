/* The connection manager's events, delivered from the loop. */
#pragma once

#include "common/error.h"
#include "common/loop.h"

#include <rdma/rdma_cma.h>

/* The most text that InfiniBand carries with a rejection; iWARP allows more. */
enum { REFUSAL_SIZE = 148 };

/* A copy of an event that is already acknowledged, so a handler may destroy the id. */
struct verbs_event {
    enum rdma_cm_event_type type;
    struct rdma_cm_id *id;
    int status;
    char refusal[REFUSAL_SIZE + 1]; /* what the peer said with a rejection; may be empty */
};

struct verbs_events {
    void (*handle)(void *context, const struct verbs_event *event);
    void *context;
    struct rdma_event_channel *channel;
    struct watch *readable;
};

/* The caller fills in `handle` and `context` first. */
int verbs_events_open(struct verbs_events *events, struct error *error);
/* Every id on the channel must have been destroyed. */
void verbs_events_close(struct verbs_events *events);
