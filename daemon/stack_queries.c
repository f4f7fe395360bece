/* Chooses the ranks that a request means, and adds to each stack what only the daemon knows. */
#include "daemon/stack_queries.h"

#include "common/memory.h"
#include "daemon/traceback.h"
#include "stacks/stacks.h"

#include <stdlib.h>

struct query {
    struct link *link;
    uint32_t question;
    enum stack_request request;
    struct rank **ranks;
    pid_t *pids;
    size_t count;
};

static enum pmi_protocol find_sole_protocol(const struct rank *rank)
{
    if (rank->progress != PROGRESS_JOINED)
        return PROTOCOL_NONE;
    if (rank->protocols == PROTOCOL_PMI && rank->pmi.awaits_reply)
        return PROTOCOL_PMI;
    return rank->protocols == PROTOCOL_PMIX ? PROTOCOL_PMIX : PROTOCOL_NONE;
}

static void on_taken(void *context, const struct stack *stacks, size_t count)
{
    struct query *query = context;
    struct buffer answer = {0};
    for (size_t i = 0; i < count; i++) {
        const struct rank *rank = query->ranks[i];
        char *exception = traceback_exception(rank);
        const struct message_stack entry = {daemon_rank_id(rank), find_sole_protocol(rank),
                                            exception, stacks[i]};
        if (rank->state == RANK_RUNNING)
            message_stack_pack(&answer, &entry);
        free(exception);
    }
    link_answer(query->link, query->question, answer);
    free(query->ranks);
    free(query->pids);
    free(query);
}

static void consider(struct rank *rank, void *context)
{
    struct query *query = context;
    if (rank->state != RANK_RUNNING || rank->pid <= 0 ||
        (query->request == STACKS_AFTER_TRACEBACK && !traceback_is_last_output(rank)))
        return;
    query->ranks = memory_grow(query->ranks, query->count, sizeof(struct rank *));
    query->pids = memory_grow(query->pids, query->count, sizeof *query->pids);
    query->ranks[query->count] = rank;
    query->pids[query->count++] = rank->pid;
}

void stack_queries_answer(struct daemon *daemon, struct message *message)
{
    const enum stack_request request = message_number_unpack(&message->body, STACK_REQUEST_COUNT);
    if (message->body.failed)
        return;
    struct query *query = memory_new(1, sizeof *query);
    *query = (struct query){daemon->link, message->question, .request = request};
    daemon_for_each_rank(daemon, consider, query);
    if (request == STACKS_WITHOUT_FRAMES)
        stacks_look(query->pids, query->count, on_taken, query);
    else
        stacks_take(query->pids, query->count, on_taken, query);
}
