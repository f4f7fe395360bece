/* A few small pings give the round trip and the node's clock, and a large one the bandwidth. */
#include "launcher/check/gauge.h"

#include "common/clock.h"

/* A busy moment must not pass for a slow link, so one that seems slow is given more time. */
#define QUICK_ROUND_TRIP 0.005
#define PATIENCE_WITH_SLOW_LINK 0.25

enum { SMALL_PINGS = 3, LARGE_PING_SIZE = 1024 * 1024 };

static void ping(struct gauge *gauge, uint32_t answer_size, link_answered *answered)
{
    struct buffer body = {0};
    pack_u32(&body, answer_size);
    gauge->ping_sent_at = clock_now();
    link_ask(gauge->node->link, MESSAGE_PING, &body, answered, gauge);
}

static void on_large_answer(void *context, struct unpack *answer)
{
    (void)answer;
    struct gauge *gauge = context;
    gauge->bytes_per_second = LARGE_PING_SIZE / (clock_now() - gauge->ping_sent_at);
    gauge->state = GAUGE_DONE;
    job_advance(gauge->node->job);
}

static bool knows_round_trip(const struct gauge *gauge)
{
    return gauge->pings_answered >= SMALL_PINGS &&
           (gauge->round_trip < QUICK_ROUND_TRIP ||
            clock_now() - gauge->started_at > PATIENCE_WITH_SLOW_LINK);
}

/* The quickest ping tells most about the other clock, which was read about halfway through it. */
static void on_small_answer(void *context, struct unpack *answer)
{
    struct gauge *gauge = context;
    const double took = clock_now() - gauge->ping_sent_at;
    const double their_time = (double)unpack_u64(answer) / 1e6;
    if (gauge->pings_answered++ == 0 || took < gauge->round_trip) {
        gauge->round_trip = took;
        gauge->clock_offset = their_time - (clock_calendar() - took / 2);
    }
    if (knows_round_trip(gauge))
        ping(gauge, LARGE_PING_SIZE, on_large_answer);
    else
        ping(gauge, 0, on_small_answer);
}

void gauge_start(struct gauge *gauge, struct node *node)
{
    *gauge = (struct gauge){.state = GAUGE_PINGING, .node = node, .started_at = clock_now()};
    ping(gauge, 0, on_small_answer);
}
