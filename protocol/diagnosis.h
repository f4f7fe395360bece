/* The answer to a diagnose request: what is wrong, and which files were examined. */
#pragma once

#include "common/finding.h"

enum diagnose_purpose {
    /* Explain a process that failed. No findings means that loading was not the problem. */
    DIAGNOSE_FAILURE,
    /* Would the program and the `objects` load? With no program, only the objects. */
    DIAGNOSE_LOAD,
    /* The same, and the plug-ins of its MPI library too, whose faults are warnings. */
    DIAGNOSE_LOAD_WITH_PLUGINS,
    /* Only list the libraries of the program and the `objects`. */
    DIAGNOSE_LIBRARIES,
    /* List those of the program. If it links no MPI library, add those that a rank was seen to have
     * opened, which are the `objects`. */
    DIAGNOSE_BUILDS,
    /* Warn of each failed dlopen in `objects`, which are LD_DEBUG=files logs. */
    DIAGNOSE_DLOPEN_LOGS,
    DIAGNOSE_PURPOSE_COUNT,
};

struct library {
    char *name;     /* as its user asks for it: a soname, or a path for the program and objects */
    char *path;     /* where the loader finds it */
    char *build_id; /* in hex; a checksum if it has none */
};

struct diagnosis {
    /* A finding's status is 126 or 127 if the program itself cannot start, and otherwise the
     * process's own. FINDING_LIBRARY_NOT_FOUND and FINDING_LIBRARY_TOO_OLD have the soname as
     * subject. */
    struct finding *findings;
    /* What was examined and found: the program first, then libraries, objects and plug-ins. */
    struct library *libraries;
    size_t library_count;
};

/* In place of a status. */
enum { DIAGNOSIS_WARNING = 0 };

/* Takes over a chain of findings, and drops those whose kind and subject it has already. */
void diagnosis_add(struct diagnosis *diagnosis, struct finding *findings);
/* The same, with this status for all that are not warnings. */
void diagnosis_add_as(struct diagnosis *diagnosis, struct finding *findings, int status);

void diagnosis_add_library(struct diagnosis *diagnosis, const char *name, const char *path,
                           const char *build_id);

void diagnosis_pack(struct buffer *out, const struct diagnosis *diagnosis);
struct diagnosis diagnosis_unpack(struct unpack *in);
/* By its name or its path; NULL if it is not listed. */
const struct library *diagnosis_library(const struct diagnosis *diagnosis, const char *name);
void diagnosis_clear(struct diagnosis *diagnosis);
