/* What a node is told before it has a link: who it is, the environment to run in, and how to
 * call back. The launcher sends the orders to the keeper, which completes them for the daemon.
 * Needs only libc. */
#ifndef TRANSPORT_ORDERS_H
#define TRANSPORT_ORDERS_H

#include "common/finding.h"
#include "transport/handshake.h"

enum { ORDERS_LIMIT = 16 * 1024 * 1024 };

/* How the names of a job's private directories begin. Six random characters follow. */
#define PRIVATE_DIRECTORY_STEM "minirun."

/* In order of preference. "Stdio" is the keeper's own stdin and stdout: ssh's, or a socket pair. */
enum transport { TRANSPORT_RDMA, TRANSPORT_TCP, TRANSPORT_STDIO, TRANSPORT_COUNT };

enum order_flag {
    ORDER_STDIO_IS_OURS =
        1 << 0,                /* the keeper's stdin stays open for as long as the launcher lives */
    ORDER_USER_STDIN = 1 << 1, /* the keeper's descriptor 3 is the launcher's stdin */
    ORDER_REPORT_SHAPE = 1 << 2,
    ORDER_TRACE = 1 << 3,
    ORDER_ANY_DIRECTORY = 1 << 4,   /* use the private directory if the job's is missing */
    ORDER_FILES_FOLLOW = 1 << 5,    /* the daemon and its libraries come next on stdin */
    ORDER_NODE_FROM_SLURM = 1 << 6, /* `step_nodes` has SLURMD_NODENAME=node */
    ORDER_REPORT_BY_TCP = 1 << 7,   /* the keeper's stderr does not lead to the launcher */
    ORDER_PROBE_VERBS = 1 << 8,
};

struct orders {
    uint32_t node;
    struct list step_nodes;
    uint32_t flags;
    struct ticket ticket;
    uint8_t report_token[KEY_SIZE];

    uint32_t transports; /* a bit for each one to try */
    struct list addresses;
    uint32_t tcp_port;
    uint32_t rdma_port;
    uint32_t start_timeout_ms;
    uint32_t node_timeout_ms;

    char *directory;
    uint32_t umask;
    struct list environment; /* as sent: what is forwarded. From the keeper: the ranks' own */
    char *unwanted;          /* patterns for the node's variables that must not reach the job */
    struct list daemon_environment;

    /* Added by the keeper. The directories are empty strings if none could be made. */
    char *private_directory;
    char *shared_memory_directory;
    struct finding *warnings;
};

void orders_pack(struct buffer *out, const struct orders *orders);
/* Fails if the orders are damaged or come from another version. */
int orders_unpack(struct unpack in, struct orders *orders);

/* For a batch system that gives its tasks no stdin: orders as environment variables. */
#define ORDERS_VARIABLE "MINIRUN_ORDERS_"
void orders_to_variables(const struct buffer *packed, struct list *variables);
/* Takes them out of this process's environment. */
void orders_from_variables(struct buffer *packed);

#endif
