/* Wire-up across nodes. A fence gathers each node's data and, when the last has come, sends the
 * whole of it to all. A fetch is passed on to the node that has the data. An event, and a
 * question about processes, go to every node that has ranks. */
#include "launcher/wireup/exchange.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "common/loop.h"
#include "common/memory.h"
#include "common/text.h"

enum { LARGEST_FENCE = LINK_LARGEST_MESSAGE / 2 };

struct fence {
    TAILQ_ENTRY(fence) others;
    struct exchange *exchange;
    char *identity;
    struct wireup answer;
    bool *is_awaited; /* for each node */
    uint32_t missing;
    struct requester *arrived;
    size_t arrived_count;
    double opened_at;
    struct watch *deadline; /* NULL until a node brings a time limit */
};

struct member {
    const struct world *world;
    bool *is_dead; /* for each rank */
};

struct exchange {
    const struct exchange_handlers *handlers;
    void *context;
    uint32_t node_count;
    bool *is_lost; /* for each node */
    struct member *worlds;
    size_t world_count;
    TAILQ_HEAD(, fence) fences;
    uint32_t fences_opened;
    struct names *names;
};

/* A request that has been passed on to other nodes. */
struct relay {
    struct exchange *exchange;
    struct requester requester;
    struct wireup answer; /* the data of theirs, joined */
    uint32_t missing;
};

void exchange_answer(struct exchange *exchange, struct requester requester, struct wireup answer)
{
    exchange->handlers->answer(exchange->context, &requester, 1, message_wireup_pack(&answer));
    wireup_clear(&answer);
}

static void answer_for_names(void *exchange, struct requester requester, struct wireup answer)
{
    exchange_answer(exchange, requester, answer);
}

struct exchange *exchange_create(uint32_t node_count, const struct exchange_handlers *handlers,
                                 void *context)
{
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    *exchange = (struct exchange){.handlers = handlers,
                                  .context = context,
                                  .node_count = node_count,
                                  .is_lost = memory_new(node_count, sizeof(bool)),
                                  .names = names_create(answer_for_names, exchange)};
    TAILQ_INIT(&exchange->fences);
    return exchange;
}

static void destroy_fence(struct exchange *exchange, struct fence *fence)
{
    TAILQ_REMOVE(&exchange->fences, fence, others);
    loop_destroy(&fence->deadline);
    wireup_clear(&fence->answer);
    free(fence->identity);
    free(fence->is_awaited);
    free(fence->arrived);
    free(fence);
}

void exchange_destroy(struct exchange *exchange)
{
    for (struct fence *fence = TAILQ_FIRST(&exchange->fences), *next = NULL; fence; fence = next) {
        next = TAILQ_NEXT(fence, others);
        destroy_fence(exchange, fence);
    }
    names_destroy(exchange->names);
    for (size_t i = 0; i < exchange->world_count; i++)
        free(exchange->worlds[i].is_dead);
    free(exchange->worlds);
    free(exchange->is_lost);
    free(exchange);
}

void exchange_add_world(struct exchange *exchange, const struct world *world)
{
    exchange->worlds = memory_grow(exchange->worlds, exchange->world_count, sizeof(struct member));
    exchange->worlds[exchange->world_count++] =
        (struct member){world, memory_new(world->size, sizeof(bool))};
}

static struct member *find_world(const struct exchange *exchange, const char *name)
{
    for (size_t i = 0; i < exchange->world_count; i++)
        if (text_equal(exchange->worlds[i].world->name, name))
            return &exchange->worlds[i];
    return NULL;
}

void exchange_remove_world(struct exchange *exchange, const struct world *world)
{
    struct member *member = find_world(exchange, world->name);
    free(member->is_dead);
    memory_remove(exchange->worlds, exchange->world_count--, (size_t)(member - exchange->worlds),
                  sizeof *member);
}

/* Marks the nodes on which the participant has a living rank. False if it is unknown. */
static bool mark_participant(const struct exchange *exchange, const char *participant, bool *nodes)
{
    char *name = text_copy_part(participant, strcspn(participant, " "));
    const struct member *member = find_world(exchange, name);
    free(name);
    const char *one_rank = text_after(participant, " ");
    uint32_t first = 0;
    if (!member || (one_rank && !text_to_number(one_rank, member->world->size - 1, &first)))
        return false;
    for (uint32_t rank = first; rank < (one_rank ? first + 1 : member->world->size); rank++)
        nodes[member->world->node_of[rank]] |= !member->is_dead[rank];
    return true;
}

static bool mark_participants(const struct exchange *exchange, const struct list *words,
                              bool *nodes)
{
    bool are_known = true;
    for (size_t i = 1; i < words->count; i++)
        are_known &= mark_participant(exchange, words->items[i], nodes);
    return are_known;
}

/* NULL if a participant is unknown, or the node is none of theirs. */
static struct fence *open_fence(struct exchange *exchange, uint32_t node, const struct list *words,
                                const char *identity)
{
    struct fence *fence = memory_new(1, sizeof *fence);
    *fence = (struct fence){.exchange = exchange,
                            .identity = text_copy(identity),
                            .answer = {.kind = WIREUP_GRANTED, .number = ++exchange->fences_opened},
                            .is_awaited = memory_new(exchange->node_count, sizeof(bool)),
                            .opened_at = clock_now()};
    TAILQ_INSERT_TAIL(&exchange->fences, fence, others);
    list_extend(&fence->answer.words, words->items);

    const bool are_known = mark_participants(exchange, words, fence->is_awaited);
    for (uint32_t i = 0; i < exchange->node_count; i++)
        fence->missing += fence->is_awaited[i];
    if (are_known && fence->is_awaited[node])
        return fence;
    destroy_fence(exchange, fence);
    return NULL;
}

static struct fence *find_fence(struct exchange *exchange, uint32_t node, const struct list *words)
{
    /* Each node lists the participants in its own order. */
    struct list sorted = list_sorted(words->items);
    char *identity = list_join(&sorted, "\n");
    list_clear(&sorted);

    struct fence *fence = TAILQ_FIRST(&exchange->fences);
    while (fence && !(fence->is_awaited[node] && text_equal(fence->identity, identity)))
        fence = TAILQ_NEXT(fence, others);
    if (!fence)
        fence = open_fence(exchange, node, words, identity);
    free(identity);
    return fence;
}

static void stop_awaiting(struct exchange *exchange, struct fence *fence, uint32_t node)
{
    const struct exchange_handlers *handlers = exchange->handlers;
    fence->is_awaited[node] = false;
    if (--fence->missing > 0)
        return;
    handlers->fence_done(exchange->context, &fence->answer, node, clock_now() - fence->opened_at);
    handlers->answer(exchange->context, fence->arrived, fence->arrived_count,
                     message_wireup_pack(&fence->answer));
    destroy_fence(exchange, fence);
}

/* A node that comes later opens a new fence, which the others may enter to try again. */
static void expire(void *context)
{
    struct fence *fence = context;
    struct exchange *exchange = fence->exchange;
    exchange->handlers->answer(exchange->context, fence->arrived, fence->arrived_count,
                               message_wireup_pack(&(struct wireup){.kind = WIREUP_EXPIRED}));
    destroy_fence(exchange, fence);
}

static void enter_fence(struct exchange *exchange, struct requester requester,
                        const struct wireup *request)
{
    const struct exchange_handlers *handlers = exchange->handlers;
    struct fence *fence =
        request->words.count > 1 ? find_fence(exchange, requester.node, &request->words) : NULL;
    if (!fence) {
        exchange_answer(exchange, requester, (struct wireup){.kind = WIREUP_REFUSED});
        return;
    }
    if (fence->answer.data.length + request->data.length > LARGEST_FENCE) {
        handlers->failed(exchange->context,
                         finding_create(STAGE_RUN, FINDING_FENCE_TOO_LARGE, "",
                                        "the ranks exchange more than %d MiB in one fence",
                                        LARGEST_FENCE >> 20));
        return;
    }
    fence->arrived = memory_grow(fence->arrived, fence->arrived_count, sizeof *fence->arrived);
    fence->arrived[fence->arrived_count++] = requester;
    buffer_add(&fence->answer.data, request->data.bytes, request->data.length);
    if (request->number > 0 && !fence->deadline) {
        fence->deadline = loop_timer(expire, fence);
        loop_start_after(fence->deadline, request->number);
    }
    stop_awaiting(exchange, fence, requester.node);
}

void exchange_note_death(struct exchange *exchange, const struct world *world, uint32_t rank)
{
    const uint32_t node = world->node_of[rank];
    find_world(exchange, world->name)->is_dead[rank] = true;
    for (struct fence *fence = TAILQ_FIRST(&exchange->fences), *next = NULL; fence; fence = next) {
        next = TAILQ_NEXT(fence, others);
        bool *has_living = memory_new(exchange->node_count, sizeof *has_living);
        mark_participants(exchange, &fence->answer.words, has_living);
        if (fence->is_awaited[node] && !has_living[node])
            stop_awaiting(exchange, fence, node);
        free(has_living);
    }
}

void exchange_forget_node(struct exchange *exchange, uint32_t node)
{
    exchange->is_lost[node] = true;
}

const char *exchange_fence_awaiting(const struct exchange *exchange, uint32_t node)
{
    const struct fence *fence = TAILQ_FIRST(&exchange->fences);
    while (fence && !fence->is_awaited[node])
        fence = TAILQ_NEXT(fence, others);
    return fence ? fence->answer.words.items[0] : NULL;
}

static void count_answer(struct relay *relay)
{
    if (--relay->missing > 0)
        return;
    exchange_answer(relay->exchange, relay->requester, relay->answer);
    free(relay);
}

static void on_relayed(void *context, struct unpack *body)
{
    struct relay *relay = context;
    struct wireup answer = message_wireup_unpack(body);
    if (answer.kind != WIREUP_GRANTED)
        relay->answer.kind = WIREUP_REFUSED;
    buffer_add(&relay->answer.data, answer.data.bytes, answer.data.length);
    wireup_clear(&answer);
    count_answer(relay);
}

/* Answers once all of the `nodes` have. */
static void relay_to(struct exchange *exchange, struct requester requester,
                     const struct wireup *request, const uint32_t *nodes, size_t count)
{
    struct relay *relay = memory_new(1, sizeof *relay);
    *relay = (struct relay){exchange, requester, {.kind = WIREUP_GRANTED}, (uint32_t)count + 1};
    for (size_t i = 0; i < count; i++)
        exchange->handlers->fetch(exchange->context, nodes[i], message_wireup_pack(request),
                                  on_relayed, relay);
    count_answer(relay);
}

static void start_fetch(struct exchange *exchange, struct requester requester,
                        const struct wireup *request)
{
    const struct member *member =
        request->words.count == 1 ? find_world(exchange, request->words.items[0]) : NULL;
    /* A rank past the last stands for the world as a whole, which any of its nodes knows. */
    const uint32_t rank = member && request->number < member->world->size ? request->number : 0;
    if (!member || exchange->is_lost[member->world->node_of[rank]])
        exchange_answer(exchange, requester, (struct wireup){.kind = WIREUP_REFUSED});
    else
        relay_to(exchange, requester, request, &member->world->node_of[rank], 1);
}

static void relay_to_all(struct exchange *exchange, struct requester requester,
                         const struct wireup *request)
{
    bool *has_ranks = memory_new(exchange->node_count, sizeof *has_ranks);
    for (const struct member *one = exchange->worlds;
         one < exchange->worlds + exchange->world_count; one++)
        for (uint32_t rank = 0; rank < one->world->size; rank++)
            has_ranks[one->world->node_of[rank]] = true;
    /* An event has reached the ranks of its own node already. */
    has_ranks[requester.node] &= request->kind != WIREUP_NOTIFY;
    uint32_t *nodes = memory_new(exchange->node_count, sizeof *nodes);
    size_t count = 0;
    for (uint32_t node = 0; node < exchange->node_count; node++)
        if (has_ranks[node] && !exchange->is_lost[node])
            nodes[count++] = node;
    relay_to(exchange, requester, request, nodes, count);
    free(nodes);
    free(has_ranks);
}

int exchange_request(struct exchange *exchange, struct requester requester,
                     const struct wireup *request)
{
    switch (request->kind) {
    case WIREUP_FENCE:
        enter_fence(exchange, requester, request);
        break;
    case WIREUP_FETCH:
        start_fetch(exchange, requester, request);
        break;
    case WIREUP_NOTIFY:
    case WIREUP_PROCESSES:
        relay_to_all(exchange, requester, request);
        break;
    case WIREUP_PUBLISH:
        names_publish(exchange->names, requester, request);
        break;
    case WIREUP_LOOKUP:
        names_look_up(exchange->names, requester, request);
        break;
    case WIREUP_UNPUBLISH:
        names_unpublish(exchange->names, requester, request);
        break;
    case WIREUP_SPAWN:
        exchange->handlers->spawn(exchange->context, requester, request);
        break;
    case WIREUP_GRANTED:
    case WIREUP_REFUSED:
    case WIREUP_EXPIRED:
    case WIREUP_KIND_COUNT:
        return -1;
    }
    return 0;
}
