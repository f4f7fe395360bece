/* A node's GPUs. */
#include "protocol/gpus.h"

void gpus_pack(struct buffer *out, const struct gpus *gpus)
{
    pack_list(out, &gpus->variables);
    pack_u32(out, gpus->vendor);
    pack_list(out, &gpus->near_cpus);
}

struct gpus gpus_unpack(struct unpack *in)
{
    struct gpus gpus = {0};
    unpack_list(in, &gpus.variables);
    gpus.vendor = unpack_below(in, GPU_VENDOR_COUNT);
    unpack_list(in, &gpus.near_cpus);
    return gpus;
}

void gpus_clear(struct gpus *gpus)
{
    list_clear(&gpus->variables);
    list_clear(&gpus->near_cpus);
}
