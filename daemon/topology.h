/* This node's hardware, through hwloc. */
#ifndef DAEMON_TOPOLOGY_H
#define DAEMON_TOPOLOGY_H

#include "transport/shape.h"

#include <hwloc.h>
#include <sched.h>

/* CPUs and memory only, loaded on first use. Devices would take ten times as long. */
hwloc_topology_t topology_get(void);
/* The CPUs that this process is allowed to use. */
struct shape topology_shape(void);
/* How many they are. Needs no topology. */
uint32_t topology_usable_cpus(void);
/* For struct spawn; free it with CPU_FREE. NULL for an empty list, and for a topology that hwloc
 * was told to make up. */
cpu_set_t *topology_cpu_set(const char *cpus);

/* Writes the whole topology, devices included, to an XML file. Fails on a node with accelerators.
 */
int topology_export(const char *path);
/* `minirund --shape`. Returns an exit status. */
int topology_print_shape(void);

#endif
