/* The launcher's side of the handshake: every new connection, of whatever transport, waits here
 * until it has shown a valid ticket. Strangers cost a descriptor for a few seconds at most, and
 * cannot crowd out a daemon. A keeper's stdio is private already, so there a hello is enough. */
#ifndef TRANSPORT_DOOR_H
#define TRANSPORT_DOOR_H

#include "transport/orders.h"

struct door;

struct door_handlers {
    /* The token that the node must know, or NULL if it is not expected or has used it. */
    const uint8_t *(*token)(void *context, uint32_t node);
    /* Takes over the descriptor. On stdio there are no keys. */
    void (*admit)(void *context, uint32_t node, enum transport transport, int fd,
                  const struct link_keys *keys);
    /* A keeper brings a bulletin. Takes over the descriptor by returning true. */
    bool (*admit_keeper)(void *context, uint32_t node, const uint8_t *report_token, int fd);
};

struct door *door_create(const struct key_pair *keys, uint32_t node_count,
                         const struct door_handlers *handlers, void *context);
/* Both take over the descriptor: a listening socket, or one connection. */
void door_listen(struct door *door, int fd, enum transport transport);
void door_receive(struct door *door, int fd, enum transport transport);

#endif
