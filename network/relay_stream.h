/* One node's place in the stream of protocol/relay.h: it takes chunks from its parent or from the
 * launcher, passes them on to its children, and hands over each parcel once. */
#pragma once

#include "protocol/relay.h"
#include "transport/link.h"

struct relay_stream;

/* Parcels are delivered as if they had come on `launcher`. */
struct relay_stream *relay_stream_create(struct link *launcher);
/* Both take over the descriptor. The parent answers the first question once it will send. */
void relay_stream_add_child(struct relay_stream *stream, int fd, const struct link_keys *keys);
void relay_stream_set_parent(struct relay_stream *stream, int fd, const struct link_keys *keys,
                             link_answered *answered, void *context);

/* For MESSAGE_CHUNK and MESSAGE_PARCEL from the launcher. */
void relay_stream_receive(struct relay_stream *stream, struct message *message);
