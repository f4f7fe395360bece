/* The launcher's record of a world's ranks, and their start. */
#include "launcher/roster.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/console/console.h"
#include "launcher/console/input.h"
#include "transport/start.h"

#include <inttypes.h>
#include <sodium.h>

static uint64_t soft_limits[START_LIMIT_COUNT];

void roster_remember_limits(void)
{
    for (int i = 0; i < START_LIMIT_COUNT; i++) {
        struct rlimit limit = {0};
        getrlimit(start_limit_resources[i], &limit);
        soft_limits[i] = limit.rlim_cur;
    }
}

/* Open MPI takes worlds with the same name before the @ to be one job. */
static char *invent_name(uint32_t id)
{
    static uint64_t secret;
    if (id == 0)
        randombytes_buf(&secret, sizeof secret);
    return text_format("%016" PRIx64 "@%u", secret, id + 1);
}

static struct start describe_start(const struct roster *roster)
{
    static const uint32_t offers[] = {[PMI_AUTO] = START_OFFER_PMIX | START_OFFER_PMI,
                                      [PMI_PMIX] = START_OFFER_PMIX,
                                      [PMI_PMI1] = START_OFFER_PMI,
                                      [PMI_NONE] = 0};
    const struct options *options = &roster->job->options;
    struct start start = {.flags = offers[options->pmi] |
                                   (options->private_topology ? 0 : START_SHARE_TOPOLOGY) |
                                   (options->debug_dlopen ? START_DEBUG_DLOPEN : 0) |
                                   (options->ship ? START_SHIPPED : 0),
                          .stdin_rank = roster->world.id == 0 ? input_rank(options) : START_NO_RANK,
                          .environment = roster->job->late_environment};
    for (int i = 0; i < START_LIMIT_COUNT; i++)
        start.limits[i] = soft_limits[i];
    console_describe(&start);
    return start;
}

/* A node that was started for a later world has yet to hear of the earlier ones. */
static void tell_worlds(struct node *node)
{
    for (; node->worlds_told < node->job->roster_count; node->worlds_told++) {
        const struct roster *roster = node->job->rosters[node->worlds_told];
        struct start start = describe_start(roster);
        start.bindings = roster->bindings[node->id];
        struct buffer body = {0};
        start_pack(&body, &start);
        link_send_shared(node->link, MESSAGE_WORLD, 0, roster->description);
        link_send(node->link, MESSAGE_START, &body);
    }
}

static struct roster *create(struct job *job, struct placement *placement)
{
    struct roster *roster = memory_new(1, sizeof *roster);
    *roster = (struct roster){.job = job, .world = placement->world};
    struct world *world = &roster->world;
    world->id = job->roster_count;
    text_replace(&world->name, invent_name(world->id));
    struct buffer description = {0};
    world_pack(&description, world);
    roster->description = link_share(&description);
    roster->members = memory_new(world->size, sizeof *roster->members);
    roster->bindings = memory_new(job->node_count, sizeof *roster->bindings);
    for (uint32_t rank = 0; rank < world->size; rank++) {
        roster->members[rank] = (struct member){.roster = roster, .rank = rank};
        if (placement->bindings.count)
            list_add(&roster->bindings[world->node_of[rank]], placement->bindings.items[rank]);
    }
    list_clear(&placement->bindings);
    job->rosters = memory_grow(job->rosters, job->roster_count, sizeof(struct roster *));
    job->rosters[job->roster_count++] = roster;
    return roster;
}

struct roster *roster_start(struct job *job, struct placement *placement, struct error *error)
{
    struct roster *roster = create(job, placement);
    if (console_add_world(roster, error) < 0)
        return NULL;
    roster->running = roster->world.size;
    job->ranks_running += roster->running;
    for (uint32_t rank = 0; rank < roster->world.size; rank++)
        roster_node_of(&roster->members[rank])->ranks_running++;
    for (uint32_t i = 0; i < job->node_count; i++)
        if (job->nodes[i].state == NODE_READY)
            tell_worlds(&job->nodes[i]);
    return roster;
}

struct roster *roster_named(const struct job *job, const char *world_name)
{
    for (uint32_t i = 0; i < job->roster_count; i++)
        if (text_equal(job->rosters[i]->world.name, world_name))
            return job->rosters[i];
    return NULL;
}

struct node *roster_node_of(const struct member *member)
{
    return &member->roster->job->nodes[member->roster->world.node_of[member->rank]];
}

const struct app *roster_app_of(const struct member *member)
{
    const struct world *world = &member->roster->world;
    return &world->apps[world_app_of(world, member->rank)];
}

struct member *roster_read_member(const struct node *node, struct unpack *body)
{
    const uint32_t id = unpack_below(body, node->worlds_told);
    if (body->failed)
        return NULL;
    const struct roster *roster = node->job->rosters[id];
    struct member *member = &roster->members[unpack_below(body, roster->world.size)];
    body->failed |= roster_node_of(member) != node;
    return body->failed ? NULL : member;
}

void roster_mark_ended(struct member *member)
{
    if (member->ended)
        return;
    struct job *job = member->roster->job;
    member->ended = true;
    member->roster->running--;
    roster_node_of(member)->ranks_running--;
    job->ranks_running--;
    job->ranks_aborting -= member->aborted;
    job_advance(job);
}

void roster_forget_node(struct node *node)
{
    for (uint32_t i = 0; i < node->worlds_told && node->ranks_running > 0; i++) {
        struct roster *roster = node->job->rosters[i];
        for (uint32_t rank = 0; rank < roster->world.size; rank++)
            if (roster->world.node_of[rank] == node->id)
                roster_mark_ended(&roster->members[rank]);
    }
}
