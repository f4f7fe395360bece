/* Sends the launcher the bars of the timeline. */
#include "daemon/timeline.h"

#include "common/clock.h"
#include "common/text.h"

#include <stdlib.h>

/* Beyond this a viewer is of more use with a lane for each node only. */
enum { MOST_RANK_LANES = 256 };

static void send_span(const struct daemon *daemon, struct message_span span, double began)
{
    if (!(daemon->bootstrap.flags & BOOTSTRAP_TIMELINE))
        return;
    span.began_us = (uint64_t)(began * 1e6);
    span.ended_us = (uint64_t)(clock_now() * 1e6);
    link_send(daemon->link, MESSAGE_SPAN, message_span_pack(&span));
}

void timeline_add_for_node(const struct daemon *daemon, const char *name, double began)
{
    send_span(daemon, (struct message_span){.id.rank = START_NO_RANK, .name = name}, began);
}

void timeline_add_for_rank(const struct rank *rank, const char *name, double began)
{
    const struct world *world = &rank->local->world;
    if (world->first_global_rank + world->size <= MOST_RANK_LANES)
        send_span(rank->local->daemon,
                  (struct message_span){.id = daemon_rank_id(rank), .name = name}, began);
}

struct fence_wait {
    const struct list *words;
    double began;
};

static void add_if_in_fence(struct rank *rank, void *context)
{
    const struct fence_wait *wait = context;
    const char *world = rank->local->world.name;
    char *alone = text_format("%s %u", world, rank->number);
    if (rank->state == RANK_RUNNING &&
        (list_contains(wait->words, world) || list_contains(wait->words, alone)))
        timeline_add_for_rank(rank, wait->words->items[0], wait->began);
    free(alone);
}

/* PMI tells when each rank enters. libpmix tells only when the node's last has. */
void timeline_add_fence(struct daemon *daemon, const struct list *fence, double began)
{
    if (!(daemon->bootstrap.flags & BOOTSTRAP_TIMELINE) || fence->count == 0)
        return;
    timeline_add_for_node(daemon, fence->items[0], began);
    if (text_starts(fence->items[0], "PMIx"))
        daemon_for_each_rank(daemon, add_if_in_fence, &(struct fence_wait){fence, began});
}
