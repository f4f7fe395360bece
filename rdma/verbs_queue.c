/* One connection's verbs objects. The receive slots come first in its memory, then the send
 * slots, and a work request's id is the number of its slot. */
#include "rdma/verbs_queue.h"

#include "common/file.h"
#include "common/memory.h"
#include "protocol/timeouts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#define ACK_TIME_UNIT 4.096e-6

enum { LARGEST_EXPONENT = 31 };
enum {
    SLOTS = QUEUE_RECEIVES + QUEUE_SENDS,
    LARGEST_SLOT = 32 * 1024,
    MOST_MEMORY = 64 * 1024 * 1024, /* for all connections together */
    MOST_RETRIES = 7,
};

struct verbs_queue {
    struct rdma_cm_id *id;
    struct ibv_comp_channel *channel;
    struct ibv_cq *completions;
    struct ibv_mr *region;
    struct watch *readable;
    size_t slot_size;
    uint64_t sends_posted;
    uint64_t sends_completed;
};

static rlim_t locked_memory_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_cur;
}

static int explain(const char *action, struct error *error)
{
    const int code = errno;
    const rlim_t limit = locked_memory_limit();
    if ((code == ENOMEM || code == EPERM) && limit != RLIM_INFINITY)
        return error_set(error, "the locked-memory limit (ulimit -l) of %llu KiB is too low",
                         (unsigned long long)limit / 1024);
    return error_set(error, "cannot %s: %s", action, strerror(code));
}

static int create_queues(struct verbs_queue *queue, struct error *error)
{
    struct ibv_context *device = queue->id->verbs;
    if (!(queue->channel = ibv_create_comp_channel(device)) ||
        !(queue->completions = ibv_create_cq(device, SLOTS, NULL, queue->channel, 0)))
        return explain("create a completion queue", error);
    file_set_nonblocking(queue->channel->fd);
    ibv_req_notify_cq(queue->completions, 0);
    struct ibv_qp_init_attr attributes = {
        .qp_type = IBV_QPT_RC,
        .send_cq = queue->completions,
        .recv_cq = queue->completions,
        .sq_sig_all = 1,
        .cap = {.max_send_wr = QUEUE_SENDS,
                .max_recv_wr = QUEUE_RECEIVES,
                .max_send_sge = 1,
                .max_recv_sge = 1},
    };
    if (rdma_create_qp(queue->id, NULL, &attributes) < 0)
        return explain("create a queue pair", error);
    return 0;
}

/* The slots get pages of their own: with RDMAV_FORK_SAFE, registering memory affects whatever
 * shares its pages. */
static struct ibv_mr *register_memory(struct ibv_pd *domain, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    struct ibv_mr *region = ibv_reg_mr(domain, memory, size, IBV_ACCESS_LOCAL_WRITE);
    if (!region)
        munmap(memory, size);
    return region;
}

/* Half of the limit is left for the queues themselves, which hardware drivers lock too. */
static int create_slots(struct verbs_queue *queue, uint32_t connections, struct error *error)
{
    const size_t budget = MIN(locked_memory_limit() / 2, MOST_MEMORY) / connections;
    size_t size = LARGEST_SLOT;
    while (size > QUEUE_SMALLEST_SLOT && size * SLOTS > budget)
        size /= 2;
    while (!(queue->region = register_memory(queue->id->pd, size * SLOTS))) {
        if (size == QUEUE_SMALLEST_SLOT)
            return explain("register memory", error);
        size /= 2;
    }
    queue->slot_size = size;
    return 0;
}

static char *slot_at(const struct verbs_queue *queue, uint64_t slot)
{
    return (char *)queue->region->addr + slot * queue->slot_size;
}

static int post_receive(struct verbs_queue *queue, uint64_t slot, struct error *error)
{
    struct ibv_sge piece = {(uintptr_t)slot_at(queue, slot), (uint32_t)queue->slot_size,
                            queue->region->lkey};
    struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &piece, .num_sge = 1};
    struct ibv_recv_wr *refused = NULL;
    const int code = ibv_post_recv(queue->id->qp, &request, &refused);
    return code == 0 ? 0 : error_set(error, "cannot post a receive: %s", strerror(abs(code)));
}

struct verbs_queue *verbs_queue_create(struct rdma_cm_id *id, uint32_t connections,
                                       loop_callback *completed, void *context, struct error *error)
{
    struct verbs_queue *queue = memory_new(1, sizeof *queue);
    queue->id = id;
    bool ready = create_queues(queue, error) == 0 && create_slots(queue, connections, error) == 0;
    for (uint64_t slot = 0; ready && slot < QUEUE_RECEIVES; slot++)
        ready = post_receive(queue, slot, error) == 0;
    if (!ready) {
        verbs_queue_destroy(queue);
        return NULL;
    }
    queue->readable = loop_on_readable(queue->channel->fd, completed, context);
    return queue;
}

void verbs_queue_destroy(struct verbs_queue *queue)
{
    if (!queue)
        return;
    loop_destroy(&queue->readable);
    if (queue->id->qp)
        rdma_destroy_qp(queue->id);
    if (queue->region) {
        void *memory = queue->region->addr;
        ibv_dereg_mr(queue->region);
        munmap(memory, queue->slot_size * SLOTS);
    }
    if (queue->completions)
        ibv_destroy_cq(queue->completions);
    if (queue->channel)
        ibv_destroy_comp_channel(queue->channel);
    free(queue);
}

/* A device tries eight times, and waits 4.096 us times a power of two after each. That is to
 * outlast
 * --node-timeout, which decides when a peer is lost. iWARP has no such setting. */
struct rdma_conn_param verbs_queue_prepare(struct rdma_cm_id *id, double node_timeout)
{
    const double wait =
        (node_timeout > 0 ? node_timeout : DEFAULT_NODE_TIMEOUT) / (MOST_RETRIES + 1);
    uint8_t exponent = 1;
    while (exponent < LARGEST_EXPONENT && ACK_TIME_UNIT * (double)(1U << exponent) < wait)
        exponent++;
    rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &exponent, sizeof exponent);
    return (struct rdma_conn_param){.retry_count = MOST_RETRIES, .rnr_retry_count = MOST_RETRIES};
}

size_t verbs_queue_slot_size(const struct verbs_queue *queue)
{
    return queue->slot_size;
}

/* Sends complete in order, so their slots form a ring. */
static uint64_t next_send_slot(const struct verbs_queue *queue)
{
    return QUEUE_RECEIVES + queue->sends_posted % QUEUE_SENDS;
}

char *verbs_queue_free_slot(const struct verbs_queue *queue)
{
    if (queue->sends_posted - queue->sends_completed == QUEUE_SENDS)
        return NULL;
    return slot_at(queue, next_send_slot(queue));
}

int verbs_queue_send(struct verbs_queue *queue, size_t length, struct error *error)
{
    const uint64_t slot = next_send_slot(queue);
    struct ibv_sge piece = {(uintptr_t)slot_at(queue, slot), (uint32_t)length, queue->region->lkey};
    struct ibv_send_wr request = {
        .wr_id = slot, .sg_list = &piece, .num_sge = 1, .opcode = IBV_WR_SEND};
    struct ibv_send_wr *refused = NULL;
    const int code = ibv_post_send(queue->id->qp, &request, &refused);
    if (code != 0)
        return error_set(error, "cannot post a send: %s", strerror(abs(code)));
    queue->sends_posted++;
    return 0;
}

/* Called before polling, so that no completion is missed between the two. */
static void renew_notification(struct verbs_queue *queue)
{
    struct ibv_cq *completions = NULL;
    void *unused = NULL;
    if (ibv_get_cq_event(queue->channel, &completions, &unused) == 0) {
        ibv_ack_cq_events(completions, 1);
        ibv_req_notify_cq(completions, 0);
    }
}

int verbs_queue_poll(struct verbs_queue *queue, verbs_queue_received *received, void *context,
                     struct error *error)
{
    renew_notification(queue);
    int result = 0;
    int count = 0;
    /* Keep polling after a failed send: the peer's last messages may be queued behind it. */
    for (struct ibv_wc done; (count = ibv_poll_cq(queue->completions, 1, &done)) > 0;) {
        if (done.status == IBV_WC_WR_FLUSH_ERR) {
            result = -1;
        } else if (done.status != IBV_WC_SUCCESS) {
            result =
                error_set(error, "the RDMA connection broke: %s", ibv_wc_status_str(done.status));
        } else if (done.wr_id >= QUEUE_RECEIVES) {
            queue->sends_completed++;
        } else {
            received(context, slot_at(queue, done.wr_id), done.byte_len);
            if (result == 0)
                result = post_receive(queue, done.wr_id, error);
        }
    }
    return count < 0 ? error_set(error, "cannot poll the completion queue") : result;
}
