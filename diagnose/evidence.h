/* What a node can tell about a failed process without asking the loader. These functions are fast,
 * and safe to call in any process. */
#pragma once

#include "common/finding.h"

/* How many processes the OOM killer has killed; -1 where the kernel does not say. */
struct oom_kills {
    long in_cgroup;
    long on_node;
};

struct oom_kills evidence_oom_kills(void);
/* A finding for a process that a signal killed. `before` has the OOM counts from before its start.
 * The kind is FINDING_SIGNAL or FINDING_OUT_OF_MEMORY. */
struct finding *evidence_of_signal(enum stage stage, const char *who, int wait_status,
                                   struct oom_kills before);
/* A finding for a program that aborted through PMI or PMIx. */
struct finding *evidence_of_abort(const char *program, int code);
/* The model, and the vector extensions that it has. Allocated. */
char *evidence_cpu(void);
/* Of two such descriptions: does the first lack an extension that the second has? */
bool evidence_cpu_lacks(const char *cpu, const char *other);
/* A process's output without the parts that differ between ranks: numbers, addresses and the host
 * name. Allocated. */
char *evidence_gist(const char *text, const char *host);

/* Does this exit status mean a crash that a mismatched library could cause? */
bool evidence_is_crash(int status);
