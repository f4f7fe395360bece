/* One connection's verbs objects: a reliable queue pair, its completion queue, and registered
 * memory cut into equal slots of one message each. It has no flow control: the sender must know
 * that fewer than QUEUE_RECEIVES of its messages are waiting for the peer to poll. */
#pragma once

#include "common/error.h"
#include "common/loop.h"

#include <rdma/rdma_cma.h>

enum { QUEUE_RECEIVES = 10, QUEUE_SENDS = 6, QUEUE_SMALLEST_SLOT = 256 };

struct verbs_queue;

/* Takes a fair share of locked memory for one of `connections`, and posts every receive.
 * `completed` is called when it is time to poll. */
struct verbs_queue *verbs_queue_create(struct rdma_cm_id *id, uint32_t connections,
                                       loop_callback *completed, void *context,
                                       struct error *error);
void verbs_queue_destroy(struct verbs_queue *queue);
/* Call just before rdma_connect or rdma_accept, which take the result. */
struct rdma_conn_param verbs_queue_prepare(struct rdma_cm_id *id, double node_timeout);

size_t verbs_queue_slot_size(const struct verbs_queue *queue);
/* The slot in which to build the next message, or NULL while all are being sent. */
char *verbs_queue_free_slot(const struct verbs_queue *queue);
int verbs_queue_send(struct verbs_queue *queue, size_t length, struct error *error);

/* Frees the slots that were sent and hands over the messages that came. Returns -1 once the
 * connection is over; `error` is left alone if it was merely closed. */
typedef void verbs_queue_received(void *context, const char *message, size_t length);
int verbs_queue_poll(struct verbs_queue *queue, verbs_queue_received *received, void *context,
                     struct error *error);
