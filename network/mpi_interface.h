/* --mpi-iface: steers the TCP traffic of any MPI library to one interface. */
#pragma once

#include "common/finding.h"

/* The failure of a node that has no such interface. */
struct finding *mpi_interface_describe_absence(enum stage stage, const char *name);
/* The failure if this node has no such interface, or else NULL. */
struct finding *mpi_interface_check(const char *name);
/* Adds the variables that the user's `environment` leaves open. `rdma_ports` stay in use. */
void mpi_interface_add_variables(const char *name, const struct list *rdma_ports,
                                 const struct list *environment, struct list *variables);
/* The first of the user's variables that wins over --mpi-iface, or NULL. */
const char *mpi_interface_find_choice(const struct list *environment);
