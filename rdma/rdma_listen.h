/* The launcher's part in RDMA. A process listens once at most. */
#pragma once

#include "transport/listener.h"

#include <sys/un.h>

/* Both take over their finding. */
struct rdma_listen_handlers {
    /* Called once, within 3 s, with either a port or a failure. */
    void (*started)(void *context, uint32_t port, struct finding *failure);
    /* minirun-rdma has ended after that. */
    void (*lost)(void *context, struct finding *reason);
};

/* Has minirun-rdma bring the nodes' connections to the listener. */
void rdma_listen_start(const struct bootstrap *bootstrap, uint32_t node_count,
                       struct listener *listener, const struct rdma_listen_handlers *handlers,
                       void *context);
/* Ends minirun-rdma, and waits for it. */
void rdma_listen_stop(void);

/* A socket to which a minirun-rdma can bring its connections, or -1 with errno set. */
int rdma_listen_open_socket(struct sockaddr_un *address);
