/* A node's end of the bridge. */
#ifndef TRANSPORT_RDMA_RDMA_CALLER_H
#define TRANSPORT_RDMA_RDMA_CALLER_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

/* Connects to the launch host at one of its numeric addresses, and joins the connection to
 * descriptor 0 until either ends. */
int rdma_caller_run(uint32_t port, char *const *addresses, size_t count, struct error *error);

#endif
