/* Wire-up across nodes: fences, and fetching one rank's data. */
#ifndef LAUNCHER_WIREUP_EXCHANGE_H
#define LAUNCHER_WIREUP_EXCHANGE_H

#include "launcher/node.h"
#include "pmi/wireup.h"

/* Who waits for the answer to a wire-up request. */
struct asker {
    struct node *node;
    uint32_t question;
};

/* Clears the answer. */
void exchange_answer(struct asker asker, struct wireup *answer);
void exchange_fence(struct asker asker, struct wireup *request);
void exchange_fetch(struct asker asker, struct wireup *request);
/* The name of a fence that others have entered and this node has not, or NULL. */
const char *exchange_fence_awaiting(const struct node *node);

#endif
