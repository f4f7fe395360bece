/* The only way in which anything goes to a node. Every body is taken over. Sending never blocks,
 * and does nothing for a node that has no link. */
#pragma once

#include "launcher/state/node.h"

void node_send(const struct node *node, enum message_type type, struct buffer body);
/* `answered` is not called if the link is lost first. */
void node_send_shared(const struct node *node, enum message_type type, struct link_shared *body);
void node_ask(const struct node *node, enum message_type type, struct buffer body,
              link_answered *answered, void *context);
/* To every node. The body is held once, however slowly the links drain. */
void node_broadcast(const struct job *job, enum message_type type, struct buffer body);
/* The same, as the answer to each of these questions. */
void node_broadcast_answer(const struct job *job, const struct requester *requesters, size_t count,
                           struct buffer body);

/* Blocks until all that was sent has been written, for at most `seconds` for each node. */
void node_flush_all(const struct job *job, double seconds);
