/* The listening end of peer links. Nothing listens before the first call, and from then on the
 * ports stay open until the process ends. */
#pragma once

#include "protocol/peer.h"

struct peer_listen_handlers {
    /* Called once for each request, which may be at once. */
    void (*listening)(void *context, const struct peer_ports *ports);
    /* A peer has used up a ticket of that kind. Both take over the descriptor. One that is NULL
     * stays as an earlier request has set it. */
    void (*admit_probe)(int fd, const struct link_keys *keys);
    void (*admit_relay_child)(int fd, const struct link_keys *keys);
};

/* Opens the ports that are asked for and not open yet. `timeout` bounds the wait for RDMA. */
void peer_listen(const struct peer_listen *request, double timeout,
                 const struct peer_listen_handlers *handlers, void *context);
