/* Wire-up across nodes. A fence gathers each node's data and, when the last has come, sends the
 * whole of it to all. It is held once, however many nodes there are. */
#include "launcher/wireup/exchange.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/roster.h"
#include "launcher/trace.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { LARGEST_FENCE = LINK_LARGEST_MESSAGE / 2 };

struct fence {
    TAILQ_ENTRY(fence) others;
    char *identity;
    struct wireup answer;
    struct seat {
        bool expected;
        uint32_t question; /* 0 until the node arrives */
    } * seats;
    uint32_t missing;
    double opened_at;
};

static TAILQ_HEAD(, fence) fences = TAILQ_HEAD_INITIALIZER(fences);

void exchange_answer(struct asker asker, struct wireup *answer)
{
    struct buffer body = {0};
    wireup_pack(&body, answer);
    wireup_clear(answer);
    link_answer(asker.node->link, asker.question, &body);
}

/* Each node lists the participants in its own order. */
static char *identify(const struct list *words)
{
    struct list sorted = list_sorted(words->items);
    char *identity = list_join(&sorted, "\n");
    list_clear(&sorted);
    return identity;
}

static bool expect_participant(struct fence *fence, const struct job *job, const char *participant)
{
    char *name = text_copy_part(participant, strcspn(participant, " "));
    const struct roster *roster = roster_named(job, name);
    free(name);
    const char *one_rank = text_after(participant, " ");
    uint32_t first = 0;
    if (!roster || (one_rank && !text_to_number(one_rank, roster->world.size - 1, &first)))
        return false;
    for (uint32_t rank = first; rank < (one_rank ? first + 1 : roster->world.size); rank++) {
        struct seat *seat = &fence->seats[roster->world.node_of[rank]];
        fence->missing += !seat->expected;
        seat->expected = true;
    }
    return true;
}

static void destroy(struct fence *fence)
{
    TAILQ_REMOVE(&fences, fence, others);
    wireup_clear(&fence->answer);
    free(fence->identity);
    free(fence->seats);
    free(fence);
}

/* NULL if a participant is unknown, or the node is none of theirs. */
static struct fence *open_fence(const struct node *node, const struct list *words,
                                const char *identity)
{
    static uint32_t opened;
    struct fence *fence = memory_new(1, sizeof *fence);
    *fence = (struct fence){.identity = text_copy(identity),
                            .answer = {.kind = WIREUP_GRANTED, .number = ++opened},
                            .seats = memory_new(node->job->node_count, sizeof *fence->seats),
                            .opened_at = clock_now()};
    TAILQ_INSERT_TAIL(&fences, fence, others);
    list_extend(&fence->answer.words, words->items);
    bool known = true;
    for (size_t i = 1; i < words->count && known; i++)
        known = expect_participant(fence, node->job, words->items[i]);
    if (known && fence->seats[node->id].expected)
        return fence;
    destroy(fence);
    return NULL;
}

static bool awaits(const struct fence *fence, const struct node *node)
{
    return fence->seats[node->id].expected && fence->seats[node->id].question == 0;
}

static struct fence *find_fence(const struct node *node, const struct list *words)
{
    char *identity = identify(words);
    struct fence *fence = TAILQ_FIRST(&fences);
    while (fence && !(awaits(fence, node) && text_equal(fence->identity, identity)))
        fence = TAILQ_NEXT(fence, others);
    if (!fence)
        fence = open_fence(node, words, identity);
    free(identity);
    return fence;
}

static void release(struct fence *fence, const struct node *last)
{
    trace(NULL, "%s is complete, with %zu bytes; %s came last, %.1f ms after the first",
          fence->answer.words.items[0], fence->answer.data.length, last->host->name,
          (clock_now() - fence->opened_at) * 1000);
    struct buffer body = {0};
    wireup_pack(&body, &fence->answer);
    struct link_shared *shared = link_share(&body);
    for (uint32_t i = 0; i < last->job->node_count; i++)
        if (fence->seats[i].expected)
            link_send_shared(last->job->nodes[i].link, MESSAGE_ANSWER, fence->seats[i].question,
                             shared);
    link_unshare(shared);
    destroy(fence);
}

void exchange_fence(struct asker asker, struct wireup *request)
{
    struct fence *fence = request->words.count > 1 ? find_fence(asker.node, &request->words) : NULL;
    if (!fence) {
        exchange_answer(asker, &(struct wireup){.kind = WIREUP_REFUSED});
    } else if (fence->answer.data.length + request->data.length > LARGEST_FENCE) {
        job_note(asker.node->job, NULL,
                 finding_create("run", "fence-too-large", "",
                                "the ranks exchange more than %d MiB in one fence",
                                LARGEST_FENCE >> 20));
    } else {
        fence->seats[asker.node->id].question = asker.question;
        buffer_add(&fence->answer.data, request->data.bytes, request->data.length);
        if (--fence->missing == 0)
            release(fence, asker.node);
    }
}

const char *exchange_fence_awaiting(const struct node *node)
{
    const struct fence *fence = TAILQ_FIRST(&fences);
    while (fence && !awaits(fence, node))
        fence = TAILQ_NEXT(fence, others);
    return fence ? fence->answer.words.items[0] : NULL;
}

static void on_fetched(void *context, struct unpack *body)
{
    struct asker *asker = context;
    struct wireup answer = wireup_unpack(body);
    exchange_answer(*asker, &answer);
    free(asker);
}

void exchange_fetch(struct asker asker, struct wireup *request)
{
    const struct roster *roster =
        request->words.count == 1 ? roster_named(asker.node->job, request->words.items[0]) : NULL;
    if (!roster) {
        exchange_answer(asker, &(struct wireup){.kind = WIREUP_REFUSED});
        return;
    }
    /* A rank past the last stands for the world as a whole, which any of its nodes knows. */
    const uint32_t rank = request->number < roster->world.size ? request->number : 0;
    struct asker *waiting = memory_new(1, sizeof *waiting);
    *waiting = asker;
    struct buffer body = {0};
    wireup_pack(&body, request);
    link_ask(roster_node_of(&roster->members[rank])->link, MESSAGE_FETCH, &body, on_fetched,
             waiting);
}
