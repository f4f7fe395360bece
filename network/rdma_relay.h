/* Runs a minirun-rdma for peer links. A daemon may have many, besides the one for its own link. */
#pragma once

#include "common/list.h"

struct rdma_relay;

/* Stores a socket to its descriptor 0 in *fd. Returns NULL if it cannot start. */
struct rdma_relay *rdma_relay_start(char *const *arguments, int *fd);

/* `has_called`: it found the peer on the fabric, and tried to connect. `last_words` may be "". */
typedef void rdma_relay_ended(void *context, bool has_called, const char *last_words);
/* Kills it, and calls back from the loop once it has ended. It is destroyed then. One that is stuck
 * in a driver never calls back. `ended` may be NULL. */
void rdma_relay_end(struct rdma_relay *relay, rdma_relay_ended *ended, void *context);
