/* What follows from a policy: the binding that a mapping implies, and which choices contradict. */
#include "launcher/plan/policy.h"

#include "common/text.h"

#include <stdlib.h>

static const char *const level_names[LEVEL_COUNT][6] = {
    [LEVEL_THREAD] = {"hwthread", "hwthreads", "thread", "threads", "pu"},
    [LEVEL_CORE] = {"core", "cores"},
    [LEVEL_L1] = {"l1cache", "l1"},
    [LEVEL_L2] = {"l2cache", "l2"},
    [LEVEL_L3] = {"l3cache", "l3"},
    [LEVEL_NUMA] = {"numa", "numanode"},
    [LEVEL_PACKAGE] = {"package", "socket", "sockets"},
    [LEVEL_NODE] = {"node", "board", "machine"},
};

const char *policy_level_name(enum level level)
{
    return level_names[level][0];
}

bool policy_find_level(const char *word, enum level *level)
{
    for (int i = 0; word && i < LEVEL_COUNT; i++) {
        if (text_index(level_names[i], word) >= 0) {
            *level = (enum level)i;
            return true;
        }
    }
    return false;
}

static int settle_rank_file(struct policy *policy, struct error *error)
{
    if (policy->mapping != MAP_BY_SLOT || policy->ranking != RANK_AS_MAPPED || policy->width ||
        policy->per_node)
        return error_set(error, "a rank file leaves no room for another mapping or ranking");
    if (policy->binding == BIND_TO_OBJECT && policy->bind_level <= LEVEL_CORE)
        policy->threads_are_cpus = policy->bind_level == LEVEL_THREAD;
    else if (policy->binding != BIND_UNSAID && policy->binding != BIND_NONE)
        return error_set(error, "a rank file goes only with --bind-to none, core or hwthread");
    if (policy->binding != BIND_NONE)
        policy->binding = BIND_AS_PINNED;
    policy->span = false; /* no object is mapped to, so the file alone says which hosts are used */
    return 0;
}

static void imply_binding(struct policy *policy)
{
    if (policy->depth) {
        policy->binding = BIND_TO_DEPTH;
    } else if (policy->width || policy->mapping == MAP_BY_OBJECT) {
        policy->bind_level = policy->width ? policy_cpu_level(policy) : policy->map_level;
        policy->binding = BIND_TO_OBJECT;
    } else {
        policy->binding = BIND_NONE;
    }
}

int policy_settle(struct policy *policy, struct error *error)
{
    if (policy->depth && policy->width && policy->depth != policy->width)
        return error_set(error, "--depth %u contradicts PE=%u", policy->depth, policy->width);
    if (policy->depth)
        policy->width = policy->depth;
    if (policy->crowding == CROWDING_ALLOWED)
        policy->overload_allowed = true;
    if (policy->per_object && policy->map_level == LEVEL_NODE) {
        if (policy->per_node && policy->per_node != policy->per_object)
            return error_set(error, "ppr:%u:node contradicts %u ranks for each node",
                             policy->per_object, policy->per_node);
        policy->per_node = policy->per_object;
        policy->per_object = 0;
    }
    if (policy->rank_file)
        return settle_rank_file(policy, error);
    if (policy->binding == BIND_UNSAID)
        imply_binding(policy);
    /* One core cannot hold a rank of several, so here "by core" can only mean "in order". */
    if (policy->mapping == MAP_BY_OBJECT && policy->map_level <= LEVEL_CORE && policy->width > 1 &&
        !policy->per_object) {
        policy->threads_are_cpus |= policy->map_level == LEVEL_THREAD;
        policy->mapping = MAP_BY_SLOT;
    }
    if (policy->mapping != MAP_BY_OBJECT) {
        policy->map_level = LEVEL_NODE;
        policy->span = false;
    }
    if (policy->ranking == RANK_BY_OBJECT && policy->rank_level != policy->map_level)
        return error_set(error, "--rank-by %s needs a mapping by the same object",
                         policy_level_name(policy->rank_level));
    return 0;
}

bool policy_counts_by_shape(const struct policy *policy)
{
    return (!policy->per_node && (policy->per_object || policy->width > 1)) || policy->span ||
           (policy->ranking == RANK_BY_SPAN && policy->mapping == MAP_BY_OBJECT);
}

enum level policy_cpu_level(const struct policy *policy)
{
    const bool threads = policy->threads_are_cpus || policy->binding == BIND_TO_DEPTH ||
                         (policy->mapping == MAP_BY_OBJECT && policy->map_level == LEVEL_THREAD) ||
                         (policy->binding == BIND_TO_OBJECT && policy->bind_level == LEVEL_THREAD);
    return threads ? LEVEL_THREAD : LEVEL_CORE;
}

void policy_clear(struct policy *policy)
{
    free(policy->rank_file);
    list_clear(&policy->cpu_lists);
    *policy = (struct policy){0};
}
