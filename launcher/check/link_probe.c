/* A few small pings give the round trip and the node's clock, and two large ones the bandwidths. */
#include "launcher/check/link_probe.h"

#include "common/clock.h"
#include "launcher/state/node_send.h"

#include <sys/param.h>

/* A busy moment must not pass for a slow link, so one that seems slow is given more time. */
#define QUICK_ROUND_TRIP 0.005
#define SLOW_LINK_TIMEOUT 0.25

enum { SMALL_PINGS = 3 };

static void ping(struct link_probe *probe, uint32_t size, link_answered *answered)
{
    const bool is_inbound = probe->direction == TO_NODE;
    const struct buffer request = message_ping_pack(is_inbound ? 0 : size, is_inbound ? size : 0);
    probe->ping_sent_at = clock_now();
    node_ask(probe->node, MESSAGE_PING, request, answered, probe);
}

static void on_large_answer(void *context, struct unpack *answer)
{
    (void)answer;
    struct link_probe *probe = context;
    const double took = clock_now() - probe->ping_sent_at;
    double *best = &probe->bytes_per_second[probe->direction];
    probe->transfer_seconds += took;
    *best = MAX(*best, LARGEST_PING / took);
    probe->direction = probe->direction == FROM_NODE ? TO_NODE : FROM_NODE;
    if (probe->direction == TO_NODE) {
        ping(probe, LARGEST_PING, on_large_answer);
        return;
    }
    probe->state = LINK_PROBE_DONE;
    job_advance(probe->node->job);
}

static bool knows_round_trip(const struct link_probe *probe)
{
    return probe->pings_answered >= SMALL_PINGS &&
           (probe->round_trip < QUICK_ROUND_TRIP ||
            clock_now() - probe->started_at > SLOW_LINK_TIMEOUT);
}

/* The quickest ping tells most about the other clock, which was read about halfway through it. */
static void on_small_answer(void *context, struct unpack *answer)
{
    struct link_probe *probe = context;
    /* First, so that a pause between the two readings counts as a slow ping, not as an offset. */
    const double our_time = clock_calendar();
    const double took = clock_now() - probe->ping_sent_at;
    const double their_time = message_pong_unpack(answer);
    if (probe->pings_answered++ == 0 || took < probe->round_trip) {
        probe->round_trip = took;
        probe->clock_offset = their_time - (our_time - took / 2);
    }
    if (knows_round_trip(probe))
        ping(probe, LARGEST_PING, on_large_answer);
    else
        ping(probe, 0, on_small_answer);
}

void link_probe_start(struct link_probe *probe, struct node *node)
{
    *probe =
        (struct link_probe){.state = LINK_PROBE_PINGING, .node = node, .started_at = clock_now()};
    ping(probe, 0, on_small_answer);
}

void link_probe_repeat(struct link_probe *probe)
{
    probe->state = LINK_PROBE_PINGING;
    probe->is_repeated = true;
    ping(probe, LARGEST_PING, on_large_answer);
}
