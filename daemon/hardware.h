/* This node's hardware, through hwloc. */
#pragma once

#include "protocol/topology.h"

#include <hwloc.h>
#include <sched.h>

/* CPUs and memory only, loaded on first use. Devices would take ten times as long. */
hwloc_topology_t hardware_hwloc(void);
/* The CPUs that this process is allowed to use. */
struct topology hardware_topology(void);
/* How many they are. Needs no topology. */
uint32_t hardware_usable_cpus(void);
/* For struct spawn; free it with CPU_FREE. NULL for an empty list, and for a topology that hwloc
 * was told to make up. */
cpu_set_t *hardware_cpu_set(const char *cpus);

/* The whole machine, with its devices, for hwloc_topology_destroy. NULL if hwloc cannot read it. */
hwloc_topology_t hardware_load_devices(void);
/* Writes the topology, with devices, to an XML file. Fails on a node with accelerators. */
int hardware_export(const char *path);
/* `minirund --topology`. Returns an exit status. */
int hardware_print_topology(void);
/* A sign of a fabric or an accelerator, such as /dev/nvidia0. Allocated, or NULL. */
char *hardware_find_special_device(void);
