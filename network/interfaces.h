/* This node's network interfaces and fabric ports. */
#pragma once

#include "protocol/peer.h"

/* Fills in all but the symptoms. `link_fd` is that of the link to the launcher, of any kind. */
void interfaces_describe(int link_fd, struct node_network *network);
/* Is there an interface of that name that is up and has an address? */
bool interfaces_include(const char *name);
/* Adds the active RDMA ports, such as "mlx5_0:1". Loads no library. */
void interfaces_list_rdma_ports(struct list *ports);
