/* A node's end of the RDMA relay. */
#pragma once

#include "common/error.h"
#include "rdma/rdma_status.h"

#include <stddef.h>
#include <stdint.h>

/* Connects to the launch host at one of its numeric addresses, and joins the connection to
 * descriptor 0 until either ends, or the launch host has been silent for the timeout. */
enum rdma_status verbs_dial_run(uint32_t port, double silence_timeout, char *const *addresses,
                                size_t count, struct error *error);
