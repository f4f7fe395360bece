/* Sends one large body to many nodes, through a tree of peer links: see protocol/relay.h. Bodies
 * that are sent this way keep their order, but other messages may overtake them. */
#pragma once

#include "launcher/state/node.h"

struct relay;

struct relay_target {
    uint32_t node;
    uint32_t answers;        /* for MESSAGE_ANSWER, the question */
    link_answered *answered; /* NULL unless the message is a question */
    void *context;
};

struct relay *relay_create(struct job *job);
/* Would a tree be better than a copy for each? */
bool relay_is_worthwhile(const struct job *job, uint64_t length, size_t target_count);
/* Takes over the body, which is not empty, and the allocated targets. No node is among them twice.
 */
void relay_send(struct relay *relay, enum message_type type, struct buffer body,
                struct relay_target *targets, size_t count);
/* The most bytes that any node has yet to get, whether they are for it or not. The launcher holds
 * them meanwhile. The job advances whenever this may have fallen. */
uint64_t relay_lag(const struct relay *relay);
void relay_note_progress(struct relay *relay, const struct node *node, struct message *message);
