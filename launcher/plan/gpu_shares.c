/* The lists stack: ROCR_VISIBLE_DEVICES narrows the devices, and HIP then counts among those that
 * are left, by its own list or else by CUDA's. Slurm sets several at once. So only the list that
 * is applied last is divided, and the others stay as they are. */
#include "launcher/plan/gpu_shares.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/text/host_range.h"

#include <stdlib.h>
#include <string.h>

#define ANY_LIST                                                                                   \
    "HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES ZE_AFFINITY_MASK "              \
    "GPU_DEVICE_ORDINAL"

static const struct {
    const char *lists;     /* that its runtime reads, the last to be applied first */
    const char *own_list;  /* to set if there is none */
    const char *bus_order; /* makes it number the devices as we do */
} vendors[GPU_VENDOR_COUNT] = {
    [GPU_NVIDIA] = {"CUDA_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER=PCI_BUS_ID"},
    [GPU_AMD] = {"HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ROCR_VISIBLE_DEVICES",
                 "ROCR_VISIBLE_DEVICES", NULL},
    [GPU_INTEL] = {"ZE_AFFINITY_MASK", "ZE_AFFINITY_MASK", "ZE_ENABLE_PCI_ID_DEVICE_ORDER=1"},
};

/* What one rank draws on, and what it has got. */
struct share {
    char *variable;
    bool is_listed; /* otherwise the devices are the node's own, by number */
    struct list devices;
    struct list own;
};

static const char *value_for(const struct gpu_demand *demand, size_t rank, const char *name)
{
    const char *own = environment_get(demand->ranks[rank].environment, name);
    return own ? own : environment_get(&demand->node->variables, name);
}

/* Slurm writes NoDevFiles for none, and CUDA reads no further than a -1. */
static void read_list(const char *text, struct list *devices)
{
    struct list words = {0};
    list_split(&words, text, "," WHITE_SPACE);
    for (size_t i = 0; i < words.count && !text_matches(words.items[i], "NoDevFiles -1"); i++)
        list_add_unique(devices, words.items[i]);
    list_clear(&words);
}

static struct share find_devices(const struct gpu_demand *demand, size_t rank)
{
    const struct gpus *node = demand->node;
    struct list names = {0};
    if (node->near_cpus.count > 0)
        list_split(&names, vendors[node->vendor].lists, " ");
    list_split(&names, ANY_LIST, " ");
    size_t at = 0;
    while (at < names.count && !value_for(demand, rank, names.items[at]))
        at++;
    struct share share = {.is_listed = at < names.count};
    share.variable = text_copy(share.is_listed ? names.items[at] : vendors[node->vendor].own_list);
    if (share.is_listed)
        read_list(value_for(demand, rank, share.variable), &share.devices);
    for (size_t i = 0; !share.is_listed && !demand->is_in_batch_job && i < node->near_cpus.count;
         i++)
        list_format(&share.devices, "%zu", i);
    list_clear(&names);
    return share;
}

/* Does the list have the first of the rank's CPUs? */
static bool is_near(const char *near_cpus, const char *cpus)
{
    const unsigned long cpu = strtoul(cpus, NULL, 10);
    struct list spans = {0};
    list_split(&spans, near_cpus, ",");
    bool has = false;
    for (size_t i = 0; *cpus && i < spans.count; i++) {
        uint32_t first = 0;
        uint32_t last = 0;
        has |= host_range_read_span(spans.items[i], &first, &last) && first <= cpu && cpu <= last;
    }
    list_clear(&spans);
    return has;
}

static void take(const struct gpu_demand *demand, size_t rank, bool only_near, struct share *share,
                 struct list *taken)
{
    for (size_t i = 0; i < share->devices.count && share->own.count < demand->per_rank; i++) {
        const char *device = share->devices.items[i];
        if (list_contains(taken, device) ||
            (only_near && (share->is_listed ||
                           !is_near(demand->node->near_cpus.items[i], demand->ranks[rank].cpus))))
            continue;
        list_add(taken, device);
        list_add(&share->own, device);
    }
}

static struct finding *describe_lack(const struct gpu_demand *demand, size_t rank,
                                     const struct share *share)
{
    const size_t count = demand->rank_count;
    struct finding *lack = finding_create(
        STAGE_PLAN, FINDING_TOO_FEW_GPUS, "", "too few GPUs: %zu rank%s %u%s, and there %s %zu",
        count, count == 1 ? " needs" : "s need", demand->per_rank, count == 1 ? "" : " each",
        share->devices.count == 1 ? "is" : "are", share->devices.count);
    if (share->is_listed)
        finding_detail(lack, DETAIL_BECAUSE, "%s=%s", share->variable,
                       value_for(demand, rank, share->variable));
    else if (demand->is_in_batch_job)
        finding_detail(lack, DETAIL_BECAUSE, "the batch system has given the job none there");
    else if (share->devices.count == 0)
        finding_detail(lack, DETAIL_BECAUSE, "no GPU of NVIDIA, AMD or Intel is on its PCI bus");
    if (share->devices.count >= demand->per_rank)
        finding_detail(lack, DETAIL_TRY, "-ppn %zu", share->devices.count / demand->per_rank);
    else if (demand->is_in_batch_job)
        finding_detail(lack, DETAIL_TRY,
                       "ask the batch system for GPUs, or list them: -x CUDA_VISIBLE_DEVICES=0,1");
    return lack;
}

static char *describe_share(const struct gpu_demand *demand, size_t rank, const struct share *share)
{
    const char *order = share->is_listed ? NULL : vendors[demand->node->vendor].bus_order;
    char *devices = list_join(&share->own, ",");
    struct buffer text = {0};
    buffer_format(&text, "%s=%s", share->variable, devices);
    if (order && !value_for(demand, rank, order))
        buffer_format(&text, "\n%s", order);
    free(devices);
    return buffer_take(&text);
}

struct finding *gpu_shares_divide(const struct gpu_demand *demand, struct list *settings)
{
    struct share *shares = memory_new(demand->rank_count, sizeof *shares);
    struct list taken = {0};
    struct finding *lack = NULL;
    /* All ranks get their near ones before any takes a far one. */
    for (size_t i = 0; i < demand->rank_count; i++) {
        shares[i] = find_devices(demand, i);
        take(demand, i, true, &shares[i], &taken);
    }
    for (size_t i = 0; i < demand->rank_count; i++) {
        take(demand, i, false, &shares[i], &taken);
        if (shares[i].own.count < demand->per_rank && !lack)
            lack = describe_lack(demand, i, &shares[i]);
        list_adopt(settings, describe_share(demand, i, &shares[i]));
        list_clear(&shares[i].devices);
        list_clear(&shares[i].own);
        free(shares[i].variable);
    }
    list_clear(&taken);
    free(shares);
    return lack;
}
