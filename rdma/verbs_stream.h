/* Joins one RDMA connection to a local stream socket, in both directions. When either ends, what
 * has already been read from it is still delivered to the other. */
#pragma once

#include "common/error.h"

#include <rdma/rdma_cma.h>
#include <stdbool.h>

struct verbs_stream;

/* Called once, and may destroy the stream. `failure` is NULL after an orderly end. */
typedef void verbs_stream_ended(void *context, const char *failure);

/* Call before connecting or accepting. The id and the socket remain the caller's, and must outlive
 * the stream. Locked memory is shared out among `connections`. */
struct verbs_stream *verbs_stream_create(struct rdma_cm_id *id, int fd, uint32_t connections,
                                         verbs_stream_ended *ended, void *context,
                                         struct error *error);
void verbs_stream_destroy(struct verbs_stream *stream);

/* The side that connected calls this once the connection is established. */
void verbs_stream_greet(struct verbs_stream *stream);
/* Has the peer been heard? Until then the socket is untouched. */
bool verbs_stream_is_open(const struct verbs_stream *stream);
/* Call when the connection manager says that the connection is gone. */
void verbs_stream_disconnected(struct verbs_stream *stream);

/* The launch host's side sends an empty message now and then, even while the launcher is stopped.
 */
void verbs_stream_send_beats(struct verbs_stream *stream);
/* A node's side fails once it has heard nothing for `timeout` seconds; 0 means never. */
void verbs_stream_expect_beats(struct verbs_stream *stream, double timeout);
