/* Measures a node's link, and how far its clock is from ours. */
#ifndef LAUNCHER_CHECK_GAUGE_H
#define LAUNCHER_CHECK_GAUGE_H

#include "launcher/job.h"

enum gauge_state { GAUGE_IDLE, GAUGE_PINGING, GAUGE_DONE };

/* A zeroed struct is idle. Times are in seconds, and a result is 0 until it is known. */
struct gauge {
    enum gauge_state state;
    double round_trip;
    double clock_offset;
    double bytes_per_second;

    struct node *node;
    uint32_t pings_answered;
    double started_at;
    double ping_sent_at;
};

/* Advances the job when it is done, which it never is if the link is lost. */
void gauge_start(struct gauge *gauge, struct node *node);

#endif
