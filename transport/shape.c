/* A node's topology, reduced to what placement needs. */
#include "transport/shape.h"

#include "common/memory.h"
#include "common/spawn.h"

uint32_t shape_count(const struct shape *shape, enum level level)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < shape->count; i++)
        if (shape->cpus[i].object[level] >= count)
            count = shape->cpus[i].object[level] + 1;
    return count;
}

void shape_pack(struct buffer *out, const struct shape *shape)
{
    pack_u32(out, shape->count);
    for (uint32_t i = 0; i < shape->count; i++) {
        pack_u32(out, shape->cpus[i].number);
        for (int level = 0; level < LEVEL_COUNT; level++)
            pack_u32(out, shape->cpus[i].object[level]);
    }
}

struct shape shape_unpack(struct unpack *in)
{
    struct shape shape = {.count = unpack_count(in)};
    shape.cpus = memory_new(shape.count, sizeof *shape.cpus);
    for (uint32_t i = 0; i < shape.count; i++) {
        shape.cpus[i].number = unpack_below(in, SPAWN_MAX_CPUS);
        for (int level = 0; level < LEVEL_COUNT; level++)
            shape.cpus[i].object[level] = unpack_below(in, shape.count);
    }
    return shape;
}
