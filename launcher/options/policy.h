/* How ranks are to be spread, numbered and bound. */
#pragma once

#include "protocol/topology.h"

enum mapping {
    MAP_BY_SLOT,   /* fill one host, then the next */
    MAP_BY_NODE,   /* one rank to each host in turn */
    MAP_BY_OBJECT, /* by slot, and within a host to each object of `map_level` in turn */
};

enum ranking {
    RANK_AS_MAPPED,
    RANK_BY_SLOT,
    RANK_BY_NODE,
    RANK_BY_FILL,
    RANK_BY_SPAN,
    RANK_BY_OBJECT
};

enum binding {
    BIND_UNSET, /* until policy_settle */
    BIND_NONE,
    BIND_TO_OBJECT, /* of `bind_level` */
    BIND_TO_DEPTH,  /* `width` CPUs in the operating system's order */
    BIND_TO_LISTS,
    BIND_AS_PINNED, /* by the rank file */
};

enum oversubscription {
    OVERSUBSCRIPTION_WARNS,
    OVERSUBSCRIPTION_ALLOWED,
    OVERSUBSCRIPTION_REFUSED
};

/* A zeroed struct is the default. A number is 0 unless it was given. */
struct policy {
    enum mapping mapping;
    enum level map_level;
    bool span; /* take the objects of all hosts in turn */
    uint32_t per_node;
    uint32_t per_object;
    uint32_t default_slots; /* for a host without a count */
    char *rank_file;
    bool skips_launch_host;

    enum ranking ranking;
    enum level rank_level;

    enum binding binding;
    enum level bind_level;
    struct list cpu_set;   /* the only CPUs to use, as spans of logical numbers such as "4-7" */
    struct list cpu_lists; /* such as "4,6-7", for each of a node's ranks in turn */
    uint32_t width;        /* CPUs for each rank */
    uint32_t depth;        /* the same in Cray's terms; policy_settle moves it to `width` */
    bool threads_are_cpus; /* otherwise a CPU is a core */

    enum oversubscription oversubscription; /* more ranks than slots */
    bool overload_allowed;                  /* more bound ranks than CPUs */
};

/* Call once all options are read. Fills in what they imply, and refuses contradictions. */
int policy_settle(struct policy *policy, struct error *error);

/* Do the nodes' topologies decide how many ranks each gets, or which? */
bool policy_counts_by_topology(const struct policy *policy);
/* The level of the things that `width` counts. */
enum level policy_cpu_level(const struct policy *policy);
const char *policy_level_name(enum level level);
/* By any of its names. `word` may be NULL. */
bool policy_find_level(const char *word, enum level *level);
void policy_clear(struct policy *policy);

/* These parse an option's value. Each changes only the fields that its text names. */
int policy_parse_map_by(struct policy *policy, const char *text, struct error *error);
int policy_parse_rank_by(struct policy *policy, const char *text, struct error *error);
int policy_parse_bind_to(struct policy *policy, const char *text, struct error *error);
int policy_parse_cpu_set(struct policy *policy, const char *text, struct error *error);
