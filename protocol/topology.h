/* What the launcher needs to know of a node's topology: its usable CPUs, and which of them share
 * a core, a cache, a NUMA node or a package. */
#pragma once

#include "common/pack.h"

/* With this option, minirund prints the packed topology of the machine that it runs on. */
#define TOPOLOGY_OPTION "--topology"

enum level {
    LEVEL_THREAD,
    LEVEL_CORE,
    LEVEL_L1,
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_NUMA,
    LEVEL_PACKAGE,
    LEVEL_NODE,
    LEVEL_COUNT,
};

struct topology_cpu {
    uint32_t number;              /* the operating system's */
    uint32_t object[LEVEL_COUNT]; /* which object of each level holds it, counting from 0 */
};

/* The CPUs are in topological order. */
struct topology {
    struct topology_cpu *cpus;
    uint32_t count;
};

uint32_t topology_count(const struct topology *topology, enum level level);
void topology_pack(struct buffer *out, const struct topology *topology);
struct topology topology_unpack(struct unpack *in);
