/* What the launcher needs to know of a node's GPUs. */
#pragma once

#include "common/pack.h"

#define GPU_LIST_VARIABLES                                                                         \
    "CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES GPU_DEVICE_ORDINAL "            \
    "ZE_AFFINITY_MASK"
#define GPU_ORDER_VARIABLES "CUDA_DEVICE_ORDER ZE_ENABLE_PCI_ID_DEVICE_ORDER"

enum gpu_vendor { GPU_NVIDIA, GPU_AMD, GPU_INTEL, GPU_VENDOR_COUNT };

struct gpus {
    struct list variables; /* those of the two kinds above that its ranks would have */
    enum gpu_vendor vendor;
    struct list near_cpus; /* for each device that it has, a list such as "0-7" */
};

void gpus_pack(struct buffer *out, const struct gpus *gpus);
struct gpus gpus_unpack(struct unpack *in);
void gpus_clear(struct gpus *gpus);
