/* This node's hardware, through hwloc. */
#ifndef DAEMON_TOPOLOGY_H
#define DAEMON_TOPOLOGY_H

#include "transport/shape.h"

#include <hwloc.h>
#include <sched.h>

#define TOPOLOGY_EXPORT_OPTION "--export-topology"

/* CPUs and memory only, loaded on first use. Devices would take ten times as long. */
hwloc_topology_t topology_get(void);
/* The CPUs that this process is allowed to use. */
struct shape topology_shape(void);
/* How many they are. Needs no topology. */
uint32_t topology_usable_cpus(void);
/* For struct spawn; free it with CPU_FREE. NULL for an empty list, and for a topology that hwloc
 * was told to make up. */
cpu_set_t *topology_cpu_set(const char *cpus);

/* Has another process write the whole topology, devices included, to an XML file. */
void topology_start_export(const char *path, unsigned time_limit);

/* `minirund --shape` and `minirund --export-topology PATH`. They return an exit status. */
int topology_print_shape(void);
int topology_export(const char *path);

#endif
