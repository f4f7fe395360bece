/* What the launcher and the daemons tell each other about the network between nodes. Of these
 * structs, only a probe holds allocated memory. */
#pragma once

#include "protocol/bootstrap.h"
#include "protocol/message.h"

#include <net/if.h>
#include <netinet/in.h>

enum {
    MOST_INTERFACES = 64,
    MOST_SYMPTOMS = 16,
    MOST_READY_PORTS = 1024,
    MOST_PEER_TICKETS = 1 << 16
};

/* One address of an interface that is up. */
struct interface {
    char name[IF_NAMESIZE];
    char address[INET6_ADDRSTRLEN];
    uint32_t prefix_length;
    uint32_t mtu;
    bool carries_link; /* the node's link to the launcher comes from this address */
};

enum symptom_kind {
    SYMPTOM_UNANSWERED,     /* a rank's socket is still trying to connect */
    SYMPTOM_RETRANSMITTING, /* it sends the same data again and again */
    SYMPTOM_CANNOT_CONNECT, /* Open MPI says so */
    SYMPTOM_WRONG_PROCESS,  /* Open MPI says so, and names no address */
    SYMPTOM_KIND_COUNT,
};

/* A sign that a rank cannot talk to some address. */
struct symptom {
    enum symptom_kind kind;
    struct rank_id id;
    char address[INET6_ADDRSTRLEN];
    uint32_t port;
    uint32_t seconds; /* for how long a socket has been seen to make no progress */
};

/* The answer to MESSAGE_NETWORK */
struct node_network {
    char machine[64];      /* names the running kernel and the network namespace; may be empty */
    uint32_t fabric_ports; /* active ports that carry MPI's messages without TCP */
    struct interface interfaces[MOST_INTERFACES];
    uint32_t interface_count;
    struct symptom symptoms[MOST_SYMPTOMS];
    uint32_t symptom_count;
    /* Where the user listens, with no sign that a call has been lost or is half answered */
    uint16_t ready_ports[MOST_READY_PORTS];
    uint32_t ready_port_count;
};
struct buffer peer_network_pack(const struct node_network *network);
void peer_network_unpack(struct unpack *in, struct node_network *network);

/* MESSAGE_PEER_LISTEN */
struct peer_listen {
    uint32_t first_port; /* 0: any */
    uint32_t last_port;
    bool by_rdma_too;
};
struct buffer peer_listen_pack(const struct peer_listen *request);
struct peer_listen peer_listen_unpack(struct unpack *in);

/* Its answer. The launcher derives the tickets for this node from the secret. */
struct peer_ports {
    uint32_t tcp; /* 0 if nothing listens */
    uint32_t rdma;
    uint8_t public_key[KEY_SIZE];
    uint8_t secret[KEY_SIZE];
};
struct buffer peer_ports_pack(const struct peer_ports *ports);
struct peer_ports peer_ports_unpack(struct unpack *in);

/* How to open one peer link. */
struct peer_call {
    enum transport transport;
    struct list addresses; /* one for TCP. RDMA finds out which of them is on the fabric */
    uint32_t port;
    uint32_t ticket_number;
    struct ticket ticket;
};

/* MESSAGE_PEER_PROBE */
struct peer_probe {
    uint32_t silence_ms; /* packets that get no answer for so long count as lost */
    uint32_t total_ms;   /* by then, every call has a result */
    struct peer_call *calls;
    uint32_t count;
};
struct buffer peer_probe_pack(const struct peer_probe *probe);
struct peer_probe peer_probe_unpack(struct unpack *in);
void peer_probe_clear(struct peer_probe *probe);

enum peer_outcome {
    PEER_UNTESTED, /* nothing is proved: no port, no time, or a busy node */
    PEER_WORKS,
    /* The rest are faults. */
    PEER_DROPPED,
    PEER_REJECTED,
    PEER_NO_ROUTE,
    PEER_DEAD_END, /* nobody on the subnet answers for the address */
    PEER_STRANGER, /* what answers is not the node */
    PEER_LARGE_LOST,
    PEER_RDMA_FAILED,
    PEER_OUTCOME_COUNT,
};

/* The answer to MESSAGE_PEER_PROBE is one of these for each call, one after another. */
struct peer_result {
    enum peer_outcome outcome;
    uint32_t packet_size; /* of the packets that were lost, for PEER_LARGE_LOST */
    char reason[160];     /* the system's words; may be empty */
};
void peer_result_pack(struct buffer *answer, const struct peer_result *result);
struct peer_result peer_result_unpack(struct unpack *in);

/* MESSAGE_PEER_PING is padding. The sender sizes it so that it fills one packet. */
struct buffer peer_ping_pack(size_t length);
