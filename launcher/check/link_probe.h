/* Measures a node's link, and how far its clock is from ours. */
#pragma once

#include "launcher/state/node.h"

enum link_probe_state { LINK_PROBE_IDLE, LINK_PROBE_PINGING, LINK_PROBE_DONE };
enum direction { FROM_NODE, TO_NODE, DIRECTION_COUNT };

/* A zeroed struct is idle. Times are in seconds, and a result is 0 until it is known. */
struct link_probe {
    enum link_probe_state state;
    double round_trip;
    double clock_offset;
    double bytes_per_second[DIRECTION_COUNT]; /* the best so far */
    double transfer_seconds;                  /* spent on measuring that */
    bool is_repeated;

    struct node *node;
    uint32_t pings_answered;
    enum direction direction;
    double started_at;
    double ping_sent_at;
};

/* Advances the job when it is done, which it never is if the link is lost. */
void link_probe_start(struct link_probe *probe, struct node *node);

/* Measures both bandwidths once more. */
void link_probe_repeat(struct link_probe *probe);
