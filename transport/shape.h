/* What the launcher needs to know of a node's topology: its usable CPUs, and which of them share
 * a core, a cache, a NUMA node or a package. */
#ifndef TRANSPORT_SHAPE_H
#define TRANSPORT_SHAPE_H

#include "common/pack.h"

/* `minirund --shape` prints the packed shape of the machine that it runs on. */
#define TOPOLOGY_SHAPE_OPTION "--shape"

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

struct shape_cpu {
    uint32_t number;              /* the operating system's */
    uint32_t object[LEVEL_COUNT]; /* which object of each level holds it, counting from 0 */
};

/* The CPUs are in topological order. */
struct shape {
    struct shape_cpu *cpus;
    uint32_t count;
};

uint32_t shape_count(const struct shape *shape, enum level level);
void shape_pack(struct buffer *out, const struct shape *shape);
struct shape shape_unpack(struct unpack *in);

#endif
