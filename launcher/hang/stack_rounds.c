/* A queue of questions to all nodes, and the answers to the first. */
#include "launcher/hang/stack_rounds.h"

#include "common/clock.h"
#include "common/memory.h"
#include "launcher/state/node_send.h"
#include "launcher/state/rank_table.h"
#include "protocol/timeouts.h"

#include <stdlib.h>

/* A node that is lost never answers, and nothing calls back to say so. */
#define LOOK_INTERVAL 0.1

struct round {
    enum stack_request request;
    stack_round_done *done;
    void *context;
    struct round *next;
};

struct asked_node {
    struct stack_rounds *rounds;
    struct node *node;
    bool owes_answer;
    bool is_awaited; /* if not, the answer that it owes is for an earlier round */
};

struct stack_rounds {
    struct job *job;
    struct asked_node *nodes;
    struct round *queue;
    struct stack_set answers;
    uint32_t awaited_count;
    double asked_at;
    struct watch *look;
};

static void on_answer(void *context, struct unpack *answer)
{
    struct asked_node *asked = context;
    struct stack_rounds *rounds = asked->rounds;
    asked->owes_answer = false;
    if (!asked->is_awaited)
        return;
    asked->is_awaited = false;
    while (answer->left > 0 && !answer->failed) {
        struct message_stack entry = message_stack_unpack(answer);
        if (rank_table_find(asked->node, entry.id, answer))
            stack_set_add(&rounds->answers, asked->node->host->name, &entry);
        else
            stack_clear(&entry.stack);
    }
    if (--rounds->awaited_count == 0)
        loop_start_after(rounds->look, 0);
}

static bool has_ranks(const struct node *node)
{
    return node->state == NODE_READY && node->ranks_running > 0;
}

static void begin(struct stack_rounds *rounds)
{
    rounds->awaited_count = 0;
    for (uint32_t i = 0; i < rounds->job->node_count; i++) {
        struct asked_node *asked = &rounds->nodes[i];
        if (!has_ranks(asked->node) || asked->owes_answer)
            continue;
        asked->owes_answer = asked->is_awaited = true;
        rounds->awaited_count++;
        node_ask(asked->node, MESSAGE_STACKS, message_number_pack(rounds->queue->request),
                 on_answer, asked);
    }
    rounds->asked_at = clock_now();
    loop_start_after(rounds->look, 0);
}

static void add_unanswered(struct stack_rounds *rounds, const struct rank_table *table)
{
    for (uint32_t i = 0; i < table->world.size; i++) {
        const struct node *node = rank_table_node_of(&table->ranks[i]);
        if (table->ranks[i].ended || !rounds->nodes[node->id].owes_answer)
            continue;
        struct finding *problem = finding_create(STAGE_RUN, FINDING_NO_STACKS, "minirund",
                                                 "no stacks: its daemon does not answer");
        const struct message_stack entry = {.id = {table->world.id, i},
                                            .exception = "",
                                            .stack.problem = finding_as_warning(problem)};
        stack_set_add(&rounds->answers, node->host->name, &entry);
    }
}

static void end(struct stack_rounds *rounds)
{
    for (uint32_t i = 0; i < rounds->job->world_count; i++)
        add_unanswered(rounds, rounds->job->rank_tables[i]);
    for (uint32_t i = 0; i < rounds->job->node_count; i++)
        rounds->nodes[i].is_awaited = false;
    struct round *round = rounds->queue;
    round->done(round->context, &rounds->answers);
    stack_set_clear(&rounds->answers);
    rounds->queue = round->next;
    free(round);
    if (rounds->queue)
        begin(rounds);
}

static void look(void *context)
{
    struct stack_rounds *rounds = context;
    bool is_waiting = false;
    for (uint32_t i = 0; i < rounds->job->node_count; i++)
        is_waiting |= rounds->nodes[i].is_awaited && has_ranks(rounds->nodes[i].node);
    if (is_waiting && clock_now() < loop_counts_from(rounds->asked_at) + STACKS_ANSWER_TIMEOUT)
        loop_start_after(rounds->look, LOOK_INTERVAL);
    else
        end(rounds);
}

struct stack_rounds *stack_rounds_create(struct job *job)
{
    struct stack_rounds *rounds = memory_new(1, sizeof *rounds);
    *rounds = (struct stack_rounds){.job = job,
                                    .nodes = memory_new(job->node_count, sizeof *rounds->nodes),
                                    .look = loop_timer(look, rounds)};
    for (uint32_t i = 0; i < job->node_count; i++)
        rounds->nodes[i] = (struct asked_node){.rounds = rounds, .node = &job->nodes[i]};
    return rounds;
}

void stack_rounds_ask(struct stack_rounds *rounds, enum stack_request request,
                      stack_round_done *done, void *context)
{
    struct round **last = &rounds->queue;
    while (*last)
        last = &(*last)->next;
    *last = memory_new(1, sizeof **last);
    **last = (struct round){.request = request, .done = done, .context = context};
    if (last == &rounds->queue)
        begin(rounds);
}
