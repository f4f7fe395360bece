/* A node's topology, reduced to what placement needs. */
#include "protocol/topology.h"

#include "common/memory.h"
#include "common/spawn.h"

uint32_t topology_count(const struct topology *topology, enum level level)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < topology->count; i++)
        if (topology->cpus[i].object[level] >= count)
            count = topology->cpus[i].object[level] + 1;
    return count;
}

void topology_pack(struct buffer *out, const struct topology *topology)
{
    pack_u32(out, topology->count);
    for (uint32_t i = 0; i < topology->count; i++) {
        pack_u32(out, topology->cpus[i].number);
        for (int level = 0; level < LEVEL_COUNT; level++)
            pack_u32(out, topology->cpus[i].object[level]);
    }
}

struct topology topology_unpack(struct unpack *in)
{
    struct topology topology = {.count = unpack_count(in)};
    topology.cpus = memory_new(topology.count, sizeof *topology.cpus);
    for (uint32_t i = 0; i < topology.count; i++) {
        topology.cpus[i].number = unpack_below(in, SPAWN_MAX_CPUS);
        for (int level = 0; level < LEVEL_COUNT; level++)
            topology.cpus[i].object[level] = unpack_below(in, topology.count);
    }
    return topology;
}
