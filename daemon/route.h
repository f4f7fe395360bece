/* Connects the daemon to the launcher. It tries RDMA, then TCP, then the keeper's stdio, as far as
 * the bootstrap allows each. */
#pragma once

#include "protocol/bootstrap.h"

struct route {
    enum transport transport;
    int in;
    int out;
    struct link_keys keys;
    /* One for each better transport that failed. Its stage is the transport's name. */
    struct finding *fallbacks;
    /* This node's verbs libraries crash, do not load, or kept a probe waiting. */
    struct finding *broken_verbs;
    /* Set instead of all the above if no transport works. */
    const struct finding *failure;
};

typedef void route_found(void *context, const struct route *route);

void route_find(const struct bootstrap *bootstrap, route_found *found, void *context);

/* Is it certain that the launch host itself has not answered for this long? On RDMA, minirun-rdma
 * finds that out, and ends the link. */
bool route_host_is_silent(double seconds);
