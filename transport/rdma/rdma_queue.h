/* One connection's verbs objects: a reliable queue pair, its completion queue, and registered
 * memory cut into equal slots of one message each. It has no flow control: the sender must know
 * that fewer than QUEUE_RECEIVES of its messages are waiting for the peer to poll. */
#ifndef TRANSPORT_RDMA_RDMA_QUEUE_H
#define TRANSPORT_RDMA_RDMA_QUEUE_H

#include "common/error.h"
#include "common/loop.h"

#include <rdma/rdma_cma.h>

enum { QUEUE_RECEIVES = 10, QUEUE_SENDS = 6, QUEUE_SMALLEST_SLOT = 256 };

struct rdma_queue;

/* Takes a fair share of locked memory for one of `connections`, and posts every receive.
 * `completed` is called when it is time to poll. */
struct rdma_queue *rdma_queue_create(struct rdma_cm_id *id, uint32_t connections,
                                     loop_callback *completed, void *context, struct error *error);
void rdma_queue_destroy(struct rdma_queue *queue);
/* For rdma_connect and rdma_accept. */
struct rdma_conn_param rdma_queue_parameters(void);

size_t rdma_queue_slot_size(const struct rdma_queue *queue);
/* The slot in which to build the next message, or NULL while all are being sent. */
char *rdma_queue_free_slot(const struct rdma_queue *queue);
int rdma_queue_send(struct rdma_queue *queue, size_t length, struct error *error);

/* Frees the slots that were sent and hands over the messages that came. Returns -1 once the
 * connection is over; `error` is left alone if it was merely closed. */
typedef void rdma_queue_received(void *context, const char *message, size_t length);
int rdma_queue_poll(struct rdma_queue *queue, rdma_queue_received *received, void *context,
                    struct error *error);

#endif
