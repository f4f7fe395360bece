/* The launch host's end of the bridge. */
#ifndef TRANSPORT_RDMA_RDMA_LISTENER_H
#define TRANSPORT_RDMA_RDMA_LISTENER_H

#include "common/error.h"

#include <stdint.h>

/* Listens on every device and writes the port, as a line, to descriptor 0. Joins each connection
 * to a new one to the abstract Unix socket `name`, until descriptor 0 ends. Locked memory is
 * shared out among the `expected` connections. */
int rdma_listener_run(const char *name, uint32_t expected, struct error *error);

#endif
