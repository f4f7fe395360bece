/* The calling end of a peer link. It opens the link, or finds out why it cannot. */
#pragma once

#include "protocol/peer.h"

struct rdma_relay;

/* The receiver owns the descriptor, and ends the relay after it. */
struct peer_connection {
    int fd; /* -1 unless the outcome is PEER_WORKS */
    struct link_keys keys;
    struct rdma_relay *relay; /* NULL for TCP */
    struct peer_result result;
};

typedef void peer_dialled(void *context, const struct peer_connection *connection);

/* Calls back once, from the loop, within `total` seconds. A connection that gets no answer is given
 * up after `silence` seconds. Nothing but the hello is sent until the peer has proved itself. */
void peer_dial(const struct peer_call *call, double silence, double total, peer_dialled *dialled,
               void *context);

/* What the error of a connection shows. It is 0 if there was no answer. `is_local`: connect()
 * itself returned it, so no packet left. `is_unresolved`: see kernel_tables.h. */
enum peer_outcome peer_dial_classify(int code, bool is_local, bool is_unresolved);
