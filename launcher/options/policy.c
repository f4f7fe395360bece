/* Placement policies. The first half completes a policy: it derives the binding that a mapping
 * implies, and refuses contradictions. The second parses --map-by, --rank-by, --bind-to and
 * --cpu-bind, in the dialects of Open MPI, Hydra and Cray, ignoring case. */
#include "launcher/options/policy.h"

#include "common/spawn.h"
#include "common/text.h"
#include "launcher/text/host_range.h"
#include "protocol/world.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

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
    if (policy->cpu_set.count)
        return error_set(error,
                         "a rank file names the cores itself, and leaves no room for --cpu-set");
    if (policy->binding == BIND_TO_OBJECT && policy->bind_level <= LEVEL_CORE)
        policy->threads_are_cpus = policy->bind_level == LEVEL_THREAD;
    else if (policy->binding != BIND_UNSET && policy->binding != BIND_NONE)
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
    if (policy->oversubscription == OVERSUBSCRIPTION_ALLOWED)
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
    if (policy->binding == BIND_UNSET)
        imply_binding(policy);
    if (policy->cpu_set.count && policy->binding == BIND_NONE) { /* all that is left of the node */
        policy->binding = BIND_TO_OBJECT;
        policy->bind_level = LEVEL_NODE;
    }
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

bool policy_counts_by_topology(const struct policy *policy)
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
    list_clear(&policy->cpu_set);
    list_clear(&policy->cpu_lists);
    *policy = (struct policy){0};
}

#define OBJECTS "hwthread, core, l1cache, l2cache, l3cache, numa, package"

static bool is_word(const char *word, const char *keyword)
{
    return word && strcasecmp(word, keyword) == 0;
}

/* What follows `prefix`, in any case, or NULL. */
static const char *after_prefix(const char *word, const char *prefix)
{
    return strncasecmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

static bool read_width(const char *text, uint32_t *width)
{
    return text_to_number(text, SPAWN_MAX_CPUS, width) && *width > 0;
}

static bool read_map_modifier(struct policy *policy, const char *word)
{
    if (after_prefix(word, "pe="))
        return read_width(after_prefix(word, "pe="), &policy->width);
    if (after_prefix(word, "file="))
        text_replace(&policy->rank_file, text_copy(after_prefix(word, "file=")));
    else if (is_word(word, "span"))
        policy->span = true;
    else if (is_word(word, "nolocal"))
        policy->skips_launch_host = true;
    else if (is_word(word, "oversubscribe"))
        policy->oversubscription = OVERSUBSCRIPTION_ALLOWED;
    else if (is_word(word, "nooversubscribe"))
        policy->oversubscription = OVERSUBSCRIPTION_REFUSED;
    else if (is_word(word, "hwtcpus") || is_word(word, "corecpus"))
        policy->threads_are_cpus = is_word(word, "hwtcpus");
    else
        return false;
    return true;
}

static void set_mapping(struct policy *policy, enum level level, enum mapping for_whole_nodes,
                        uint32_t per_object)
{
    policy->mapping = level == LEVEL_NODE ? for_whole_nodes : MAP_BY_OBJECT;
    policy->map_level = level;
    policy->per_object = per_object;
    policy->span = false;
}

/* Reads a mapping, modifiers, or both. There is at least one word, and a NULL after the last. */
static int read_mapping(struct policy *policy, char *const *words, struct error *error)
{
    static const char *const by_slot[] = {"slot", "none", "rankfile", NULL};
    char *const *next = words;
    enum level level = LEVEL_NODE;
    uint32_t count = 0;
    if (is_word(words[0], "ppr")) {
        if (!text_to_number(words[1], MOST_RANKS_PER_NODE, &count) || count == 0 ||
            !policy_find_level(words[2], &level))
            return error_set(error, "expected ppr:COUNT:OBJECT, with node, " OBJECTS);
        set_mapping(policy, level, MAP_BY_SLOT, count);
        next += 3;
    } else if (policy_find_level(words[0], &level)) {
        set_mapping(policy, level, MAP_BY_NODE, 0);
        next++;
    } else if (text_index(by_slot, words[0]) >= 0) {
        set_mapping(policy, LEVEL_NODE, MAP_BY_SLOT, 0);
        next++;
    }
    while (*next && read_map_modifier(policy, *next))
        next++;
    if (next == words)
        return error_set(error, "'%.80s' is not slot, node, ppr, rankfile, " OBJECTS, words[0]);
    if (*next)
        return error_set(error,
                         "'%.80s' is not PE=COUNT, SPAN, OVERSUBSCRIBE, NOOVERSUBSCRIBE, HWTCPUS, "
                         "CORECPUS, NOLOCAL or FILE=PATH",
                         *next);
    if (is_word(words[0], "rankfile") && !policy->rank_file)
        return error_set(error, "expected rankfile:file=PATH");
    return 0;
}

int policy_parse_map_by(struct policy *policy, const char *text, struct error *error)
{
    struct list words = {0};
    list_split(&words, text, ":,");
    const int result = words.count ? read_mapping(policy, words.items, error)
                                   : error_set(error, "the mapping is missing");
    list_clear(&words);
    return result;
}

int policy_parse_rank_by(struct policy *policy, const char *text, struct error *error)
{
    static const char *const names[] = {"slot", "node", "fill", "span", NULL};
    static const enum ranking rankings[] = {RANK_BY_SLOT, RANK_BY_NODE, RANK_BY_FILL, RANK_BY_SPAN};
    const int index = text_index(names, text);
    if (index >= 0)
        policy->ranking = rankings[index];
    else if (policy_find_level(text, &policy->rank_level))
        policy->ranking = policy->rank_level <= LEVEL_CORE ? RANK_BY_FILL : RANK_BY_OBJECT;
    else
        return error_set(error, "'%.80s' is not slot, node, fill, span, " OBJECTS, text);
    return 0;
}

/* One list for each rank: Hydra writes 0,2+3 where Cray writes 0:2,3. */
static int read_cpu_lists(struct policy *policy, const char *text, const char *between_ranks,
                          const char *within_rank, struct error *error)
{
    struct list ranks = {0};
    list_split(&ranks, text, between_ranks);
    list_clear(&policy->cpu_lists);
    policy->binding = BIND_TO_LISTS;
    bool valid = ranks.count > 0;
    for (size_t i = 0; i < ranks.count; i++) {
        struct list spans = {0};
        list_split(&spans, ranks.items[i], within_rank);
        valid &= spans.count > 0;
        for (size_t j = 0; j < spans.count; j++)
            valid &= host_range_read_span(spans.items[j], &(uint32_t){0}, &(uint32_t){0});
        list_adopt(&policy->cpu_lists, list_join(&spans, ","));
        list_clear(&spans);
    }
    list_clear(&ranks);
    return valid ? 0 : error_set(error, "'%.80s' is not a list of CPU numbers", text);
}

int policy_parse_cpu_set(struct policy *policy, const char *text, struct error *error)
{
    list_clear(&policy->cpu_set);
    list_split(&policy->cpu_set, text, ",");
    bool valid = policy->cpu_set.count > 0;
    for (size_t i = 0; i < policy->cpu_set.count; i++)
        valid &= host_range_read_span(policy->cpu_set.items[i], &(uint32_t){0}, &(uint32_t){0});
    return valid ? 0 : error_set(error, "'%.80s' is not a list of cores like 0,4-7", text);
}

static bool read_bind_modifier(struct policy *policy, const char *word)
{
    if (is_word(word, "overload-allowed") || is_word(word, "overload"))
        policy->overload_allowed = true;
    else if (policy->binding == BIND_TO_OBJECT && policy->bind_level <= LEVEL_CORE &&
             read_width(word, &policy->width))
        policy->threads_are_cpus = policy->bind_level == LEVEL_THREAD;
    else
        return is_word(word, "if-supported"); /* on Linux it always is */
    return true;
}

int policy_parse_bind_to(struct policy *policy, const char *text, struct error *error)
{
    /* Open MPI's words for all of --cpu-set, and for one of its cores each. */
    if (is_word(text, "cpu-list"))
        text = "none";
    else if (is_word(text, "cpu-list:ordered"))
        text = "core";
    if (after_prefix(text, "user:"))
        return read_cpu_lists(policy, after_prefix(text, "user:"), ",", "+", error);
    if (after_prefix(text, "list:"))
        return read_cpu_lists(policy, after_prefix(text, "list:"), ":", ",", error);
    struct list words = {0};
    list_split(&words, text, ":,");
    const char *target = words.count ? words.items[0] : "";
    int result = 0;
    if (is_word(target, "none"))
        policy->binding = BIND_NONE;
    else if (is_word(target, "depth"))
        policy->binding = BIND_TO_DEPTH;
    else if (policy_find_level(target, &policy->bind_level))
        policy->binding = BIND_TO_OBJECT;
    else
        result = error_set(error, "'%.80s' is not none, " OBJECTS ", depth, user:LIST or list:LIST",
                           target);
    for (size_t i = 1; i < words.count && result == 0; i++)
        if (!read_bind_modifier(policy, words.items[i]))
            result = error_set(error,
                               "'%.80s' is not overload-allowed, if-supported or, after core or "
                               "hwthread, a count",
                               words.items[i]);
    list_clear(&words);
    return result;
}
