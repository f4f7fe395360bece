/* Reads the kernel's tables of sockets and neighbours. No process is touched, and no packet sent.
 * Where the kernel does not offer a table, it counts as empty. */
#pragma once

#include "protocol/peer.h"

/* A TCP socket of this user that keeps sending something and gets no answer. */
struct stuck_socket {
    uint64_t bytes_acknowledged;
    /* How long our own device has refused its packets, or 0. TCP gives up on that after 8 s. */
    double refused_seconds;
    uint32_t inode;
    struct symptom symptom; /* its kind, address and port */
};

/* Counts this node's TCP retransmissions, and the packets that its devices would not send. That is
 * much cheaper than listing the sockets. */
uint64_t kernel_tables_losses(void);
/* Stores at most `most`, and returns how many. */
size_t kernel_tables_stuck_sockets(struct stuck_socket *sockets, size_t most);
/* The ports on which this user listens, and where a call that arrived would have been answered: the
 * queue has room, has never turned a call away, and none is half open. Returns how many. */
size_t kernel_tables_ready_ports(uint16_t *ports, size_t most);
/* Has the kernel asked the subnet who has this address, and had no answer? */
bool kernel_tables_is_unresolved(const char *address);
