/* That a world uses both protocols proves nothing: a script may run one program after another. So
 * the nodes are asked which ranks have spoken only one, and are still in it. Nothing is traced. */
#include "launcher/hang/protocol_check.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/state/rank_table.h"
#include "launcher/text/host_range.h"

#include <stdlib.h>

#define GATHER_TIME 3.0 /* for the other ranks to arrive, so that the report has them */

struct protocol_check {
    struct job *job;
    struct stack_rounds *rounds;
    struct watch *next_look;
};

/* The ranks of one world that wait in one protocol. */
struct side {

    const char *place;
    const struct rank_stack **ranks;
    size_t count;
    uint32_t lowest_rank;
};

/* libpmix tells of a fence only once all of a node's ranks are in it. But MPI_Init leads to one. */
static bool is_in_fence(const struct job *job, const struct rank_stack *rank)
{
    bool is_fence_open = false;
    for (uint32_t i = 0; i < job->node_count && !*rank->stack.mpi_library; i++)
        is_fence_open |= text_equal(exchange_fence_awaiting(job->parts.exchange, i), "PMIx fence");
    return is_fence_open || *rank->stack.mpi_library;
}

static struct side find_side(const struct job *job, const struct stack_set *stacks, uint32_t world,
                             enum pmi_protocol protocol)
{
    struct side side = {.place = protocol == PROTOCOL_PMI ? "PMI barrier" : "PMIx fence",
                        .ranks = memory_new(stacks->count, sizeof(struct rank_stack *)),
                        .lowest_rank = UINT32_MAX};
    for (const struct rank_stack *rank = stacks->each; rank < stacks->each + stacks->count;
         rank++) {
        if (rank->id.world != world || rank->sole_protocol != protocol ||
            (protocol == PROTOCOL_PMIX && !is_in_fence(job, rank)))
            continue;
        side.ranks[side.count++] = rank;
        if (rank->id.rank < side.lowest_rank)
            side.lowest_rank = rank->id.rank;
    }
    return side;
}

/* Allocated. */
static char *name_build(const struct stack *stack)
{
    return text_format("%s%s%s", stack->program, *stack->mpi_library ? " with " : "",
                       stack->mpi_library);
}

/* A line for each build: "n[1-3]: app with /lib/libmpi.so.40, in the PMIx fence". */
static void describe_builds(struct buffer *out, const struct side *side)
{
    struct list each = {0};
    for (size_t i = 0; i < side->count; i++)
        list_adopt(&each, name_build(&side->ranks[i]->stack));
    struct list builds = list_sorted(each.items);
    for (size_t build = 0; build < builds.count; build++) {
        struct list nodes = {0};
        for (size_t i = 0; i < side->count; i++)
            if (text_equal(each.items[i], builds.items[build]))
                list_add(&nodes, side->ranks[i]->node);
        char *names = host_range_fold(&nodes);
        buffer_separate(out, "\n");
        buffer_format(out, "%s: %s, in the %s", names, builds.items[build], side->place);
        free(names);
        list_clear(&nodes);
    }
    list_clear(&builds);
    list_clear(&each);
}

static void fail(struct job *job, const struct side *odd, const struct side *usual)
{
    struct finding *finding =
        finding_create(STAGE_RUN, FINDING_MIXED_PROTOCOLS, odd->ranks[0]->stack.mpi_library,
                       "waiting in a %s, while other ranks wait in a %s; neither can ever finish",
                       odd->place, usual->place);
    struct buffer builds = {0};
    describe_builds(&builds, odd);
    describe_builds(&builds, usual);
    finding_detail(finding, DETAIL_DIFFERS, "%s", builds.bytes);
    finding_detail(finding, DETAIL_TRY, "give every rank a build for the same MPI library");
    for (size_t i = 0; i < odd->count; i++)
        job_note_about_rank(job, odd->ranks[i]->node, odd->ranks[i]->id, finding_copy(finding));
    buffer_clear(&builds);
    finding_destroy(finding);
}

static void on_seen(void *context, struct stack_set *stacks)
{
    struct job *job = ((struct protocol_check *)context)->job;
    for (uint32_t i = 0; i < job->world_count && !job->doomed; i++) {
        const uint32_t world = job->rank_tables[i]->world.id;
        const struct side pmi = find_side(job, stacks, world, PROTOCOL_PMI);
        const struct side pmix = find_side(job, stacks, world, PROTOCOL_PMIX);
        const bool pmi_is_odd =
            pmi.count == pmix.count ? pmi.lowest_rank > pmix.lowest_rank : pmi.count < pmix.count;
        if (pmi.count > 0 && pmix.count > 0)
            fail(job, pmi_is_odd ? &pmi : &pmix, pmi_is_odd ? &pmix : &pmi);
        free(pmi.ranks);
        free(pmix.ranks);
    }
}

static void look(void *context)
{
    struct protocol_check *check = context;
    if (!check->job->doomed)
        stack_rounds_ask(check->rounds, STACKS_WITHOUT_FRAMES, on_seen, check);
}

struct protocol_check *protocol_check_create(struct job *job, struct stack_rounds *rounds)
{
    struct protocol_check *check = memory_new(1, sizeof *check);
    *check =
        (struct protocol_check){.job = job, .rounds = rounds, .next_look = loop_timer(look, check)};
    return check;
}

void protocol_check_joined(struct protocol_check *check, const struct message_joined *joined)
{
    if (rank_table_numbered(check->job, joined->id.world)->protocols ==
        (PROTOCOL_PMI | PROTOCOL_PMIX))
        loop_start_after(check->next_look, GATHER_TIME);
}
