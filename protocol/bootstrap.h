/* The bootstrap is what a node is told before it has a link: which node it is, the environment to
 * run in, and how to connect to the launcher. The launcher sends it to the keeper, which completes
 * it for the daemon. Needs only libc. */
#pragma once

#include "common/finding.h"
#include "protocol/handshake.h"

enum { BOOTSTRAP_LIMIT = 16 * 1024 * 1024 };

/* How the names of a job's private directories begin. Six random characters follow. */
#define PRIVATE_DIRECTORY_STEM "minirun."

/* In order of preference. "Stdio" is the keeper's own stdin and stdout: ssh's, or a socket pair. */
enum transport { TRANSPORT_RDMA, TRANSPORT_TCP, TRANSPORT_STDIO, TRANSPORT_COUNT };

enum bootstrap_flag {
    BOOTSTRAP_STDIO_IS_OURS =
        1 << 0, /* the keeper's stdin stays open for as long as the launcher lives */
    BOOTSTRAP_USER_STDIN = 1 << 1, /* the keeper's descriptor 3 is the launcher's stdin */
    BOOTSTRAP_REPORT_TOPOLOGY = 1 << 2,
    BOOTSTRAP_TRACE = 1 << 3,
    BOOTSTRAP_ANY_DIRECTORY = 1 << 4,   /* use the private directory if the job's is missing */
    BOOTSTRAP_FILES_FOLLOW = 1 << 5,    /* the daemon and its libraries come next on stdin */
    BOOTSTRAP_NODE_FROM_SLURM = 1 << 6, /* `step_nodes` has SLURMD_NODENAME=node */
    BOOTSTRAP_REPORT_BY_TCP = 1 << 7,   /* the keeper's stderr does not lead to the launcher */
    BOOTSTRAP_PROBE_VERBS = 1 << 8,
    BOOTSTRAP_LOGGED_IN = 1 << 9, /* the keeper's SSH_CONNECTION is that of minirun's own login */
    BOOTSTRAP_IN_BATCH_JOB = 1 << 10,
    BOOTSTRAP_REPORT_GPUS = 1 << 11,
    BOOTSTRAP_REPORT_USAGE = 1 << 12,
    BOOTSTRAP_REPORT_DEVICES = 1 << 13,
    BOOTSTRAP_TIMELINE = 1 << 14,
    BOOTSTRAP_TRACE_PMI = 1 << 15,
};

struct bootstrap {
    uint32_t node;
    struct list step_nodes;
    uint32_t flags;
    struct ticket ticket;
    uint8_t report_token[KEY_SIZE];

    uint32_t transports; /* a bit for each one to try */
    struct list addresses;
    uint32_t good_addresses; /* those after them are last resorts */
    uint32_t tcp_port;
    uint32_t rdma_port;
    uint32_t start_timeout_ms;
    uint32_t node_timeout_ms;
    uint32_t kill_after_ms;
    uint32_t traced_rank; /* for BOOTSTRAP_TRACE_PMI; START_NO_RANK for all */

    char *directory;
    uint32_t umask;
    struct list environment; /* as sent: what is forwarded. From the keeper: the ranks' own */
    struct list defaults;    /* for variables that the node does not set */
    char *unwanted;          /* patterns for the node's variables that must not reach the job */
    struct list daemon_environment;
    char *user;     /* with BOOTSTRAP_LOGGED_IN: who launched the job */
    char *personal; /* the variables of `environment` that are not for another login */
    /* In a step that includes the launch host: its number, and what counts as its own variables. */
    uint32_t launch_node;
    struct list launch_node_environment;

    /* Added by the keeper. The directories are empty strings if none could be made. */
    char *private_directory;
    char *shared_memory_directory;
    struct finding *warnings;
};

void bootstrap_pack(struct buffer *out, const struct bootstrap *bootstrap);
/* Fails if the bootstrap is damaged or comes from another version. */
int bootstrap_unpack(struct unpack in, struct bootstrap *bootstrap);

/* For a batch system that gives its tasks no stdin: the bootstrap as environment variables. */
#define BOOTSTRAP_OPTION "--bootstrap-in-environment"
#define BOOTSTRAP_VARIABLE "MINIRUN_BOOTSTRAP_"
void bootstrap_to_variables(const struct buffer *packed, struct list *variables);
/* Takes them out of this process's environment. */
void bootstrap_from_variables(struct buffer *packed);
