/* What a node knows about a death, apart from the loader. Quick and safe in any process. */
#ifndef DIAGNOSE_EVIDENCE_H
#define DIAGNOSE_EVIDENCE_H

#include "common/finding.h"

/* The label of the detail that describes the failing node's CPU. */
#define EVIDENCE_CPU "CPU there"

/* How many processes the kernel has killed for want of memory; -1 where it does not say. */
struct oom_kills {
    long in_cgroup;
    long on_node;
};

struct oom_kills evidence_oom_kills(void);
/* For a process that died of a signal, with the OOM counts from before its start. The kind is
 * "signal" or "out-of-memory". */
struct finding *evidence_of_signal(const char *stage, const char *who, int wait_status,
                                   struct oom_kills before);
/* The model, and the vector extensions that it has. Allocated. */
char *evidence_cpu(void);
/* A process's words without the ids, ranks and addresses in which its peers' differ, and without
 * the name of its host. Allocated. */
char *evidence_gist(const char *text, const char *host);

#endif
