/* Joins one RDMA connection to a local stream socket, in both directions. When either ends, what
 * has already been read from it is still delivered to the other. */
#ifndef TRANSPORT_RDMA_RDMA_STREAM_H
#define TRANSPORT_RDMA_RDMA_STREAM_H

#include "common/error.h"

#include <rdma/rdma_cma.h>
#include <stdbool.h>

struct rdma_stream;

/* Called once, and may destroy the stream. `failure` is NULL after an orderly end. */
typedef void rdma_stream_ended(void *context, const char *failure);

/* Call before connecting or accepting. The id and the socket remain the caller's, and must outlive
 * the stream. Locked memory is shared out among `connections`. */
struct rdma_stream *rdma_stream_create(struct rdma_cm_id *id, int fd, uint32_t connections,
                                       rdma_stream_ended *ended, void *context,
                                       struct error *error);
void rdma_stream_destroy(struct rdma_stream *stream);

/* The side that connected calls this once the connection is established. */
void rdma_stream_greet(struct rdma_stream *stream);
/* Has the peer been heard? Until then the socket is untouched. */
bool rdma_stream_is_open(const struct rdma_stream *stream);
/* Call when the connection manager says that the connection is gone. */
void rdma_stream_disconnected(struct rdma_stream *stream);

#endif
