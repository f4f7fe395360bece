/* The one rule for which of the launcher's variables reach the ranks and the daemons. */
#ifndef LAUNCHER_FORWARDING_H
#define LAUNCHER_FORWARDING_H

#include "launcher/plan/plan.h"

struct forwarding {
    struct list variables;        /* NAME=VALUE, for every node */
    struct list daemon_variables; /* on top of those, for daemons alone */
    struct list withheld;         /* names that keep each node's own value */
    char *unwanted;               /* patterns for a node's own variables that must go */
    struct list local_login;      /* what stands in for the launch host's own variables */
    struct finding *warnings;
};

struct forwarding forwarding_decide(const struct options *options, enum batch_system batch,
                                    const struct list *environment);

#endif
