/* Wire-up across nodes: answers the requests of protocol/wireup.h. It knows nodes only by their
 * numbers, and reaches them through its handlers. */
#pragma once

#include "launcher/wireup/names.h"
#include "transport/link.h"

struct exchange;

struct exchange_handlers {
    /* Sends the same answer to each. Takes over the body. */
    void (*answer)(void *context, const struct requester *requesters, size_t count,
                   struct buffer body);
    /* Asks a node MESSAGE_FETCH. Takes over the body. */
    void (*fetch)(void *context, uint32_t node, struct buffer body, link_answered *answered,
                  void *asker);
    /* It answers later, with exchange_answer. */
    void (*spawn)(void *context, struct requester requester, const struct wireup *request);
    void (*fence_done)(void *context, const struct wireup *answer, uint32_t last_node,
                       double seconds);
    /* Wire-up cannot go on. Takes over the finding. */
    void (*failed)(void *context, struct finding *failure);
};

struct exchange *exchange_create(uint32_t node_count, const struct exchange_handlers *handlers,
                                 void *context);
void exchange_destroy(struct exchange *exchange);
/* Borrows the world until it is removed. */
void exchange_add_world(struct exchange *exchange, const struct world *world);
void exchange_remove_world(struct exchange *exchange, const struct world *world);
/* No fence waits for the rank any more. */
void exchange_note_death(struct exchange *exchange, const struct world *world, uint32_t rank);
/* Nothing is asked of the node any more. */
void exchange_forget_node(struct exchange *exchange, uint32_t node);

/* Fails if it is no request. */
int exchange_request(struct exchange *exchange, struct requester requester,
                     const struct wireup *request);
/* Takes over the answer. */
void exchange_answer(struct exchange *exchange, struct requester requester, struct wireup answer);
/* The name of a fence that others have entered and this node has not, or NULL. */
const char *exchange_fence_awaiting(const struct exchange *exchange, uint32_t node);
