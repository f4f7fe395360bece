/* The launch host's end of the RDMA relay. */
#pragma once

#include "common/error.h"

#include <stdint.h>

/* Listens on every device and writes the port, as a line, to descriptor 0. Joins each connection
 * to a new one to the abstract Unix socket `name`, until descriptor 0 ends. Locked memory is
 * shared out among the `expected` connections. */
int verbs_listen_run(const char *name, uint32_t expected, double node_timeout, struct error *error);
