/* Finds the daemon's way to the launcher: RDMA, then TCP, then the keeper's stdio, as far as the
 * orders allow each. */
#ifndef DAEMON_ROUTE_H
#define DAEMON_ROUTE_H

#include "transport/orders.h"

struct route {
    enum transport transport;
    int in;
    int out;
    struct link_keys keys;
    /* One for each better transport that failed. Its stage is the transport's name. */
    struct finding *fallbacks;
    /* This node's verbs libraries crash, do not load, or kept a probe waiting. */
    struct finding *broken_verbs;
    /* Set instead of all the above if there is no way. */
    const struct finding *failure;
};

typedef void route_found(void *context, const struct route *route);

void route_find(const struct orders *orders, route_found *found, void *context);

#endif
