/* The one rule for which of the launcher's variables reach the ranks and the daemons. */
#pragma once

#include "launcher/plan/plan.h"

/* Every login has these, even if nothing is forwarded. */
#define LOGIN_VARIABLES "HOME USER LOGNAME SHELL PATH"

/* In a batch job these are the scheduler's, and differ from node to node. */
#define BATCH_NODE_VARIABLES                                                                       \
    GPU_LIST_VARIABLES " NCPUS SGE_BINDING SGE_HGR_* SGE_JOB_SPOOL_DIR LSB_BIND_CPU_LIST"

struct forwarding {
    struct list variables;        /* NAME=VALUE, for every node */
    struct list daemon_variables; /* on top of those, for daemons alone */
    struct list defaults;         /* for a node that has no value of its own */
    struct list withheld;         /* names that keep each node's own value */
    char *unwanted;               /* patterns for a node's own variables that must go */
    char *personal;               /* names that another login keeps its own value of */
    struct list local_login;      /* used as the launch host's own variables */
    struct finding *warnings;
};

struct forwarding forwarding_decide(const struct options *options, enum batch_system batch,
                                    const struct list *environment);
