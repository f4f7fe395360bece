/* The launcher's side of the handshake: every new connection, of any transport, waits here until it
 * has shown a valid ticket. An unknown peer holds a descriptor for a limited time, and cannot keep
 * a daemon out. A keeper's stdio is already private, so there a hello is enough. */
#pragma once

#include "protocol/bootstrap.h"

struct listener;

struct listener_handlers {
    /* The token that the node must know, or NULL if it is not expected or has used it. */
    const uint8_t *(*token)(void *context, uint32_t node);
    /* Takes over the descriptor. On stdio there are no keys. */
    void (*admit)(void *context, uint32_t node, enum transport transport, int fd,
                  const struct link_keys *keys);
    /* A keeper has connected to send its report. Return true to take over the descriptor. */
    bool (*admit_keeper)(void *context, uint32_t node, const uint8_t *report_token, int fd);
};

struct listener *listener_create(const struct key_pair *keys, uint32_t node_count,
                                 const struct listener_handlers *handlers, void *context);
/* Both take over the descriptor: a listening socket, or one connection. */
void listener_add_socket(struct listener *listener, int fd, enum transport transport);
void listener_add_connection(struct listener *listener, int fd, enum transport transport);
