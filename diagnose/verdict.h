/* The answer to an inquiry: what is wrong, and which files were looked at. */
#ifndef DIAGNOSE_VERDICT_H
#define DIAGNOSE_VERDICT_H

#include "common/finding.h"

struct library {
    char *name;     /* as its user asks for it: a soname, or a path for the program and objects */
    char *path;     /* where the loader finds it */
    char *build_id; /* in hex; a checksum if it has none */
};

struct verdict {
    /* A finding's status is 126 or 127 if the program itself cannot start, and otherwise the
     * process's own. "library-not-found" and "library-too-old" have the soname as subject. */
    struct finding *findings;
    /* What was examined and found: the program first, then libraries, objects and plug-ins. */
    struct library *libraries;
    size_t library_count;
};

/* In place of a status. */
enum { VERDICT_WARNING = 0 };

/* Takes over a chain of findings, and drops those whose kind and subject it has already. */
void verdict_add(struct verdict *verdict, struct finding *findings);
/* The same, with this status for all that are not warnings. */
void verdict_add_as(struct verdict *verdict, struct finding *findings, int status);
bool verdict_has_failure(const struct verdict *verdict);
/* Adds a file to the libraries, unless it is listed already. */
void verdict_list(struct verdict *verdict, const char *name, const char *path);

void verdict_pack(struct buffer *out, const struct verdict *verdict);
struct verdict verdict_unpack(struct unpack *in);
/* By its name or its path; NULL if it is not listed. */
const struct library *verdict_library(const struct verdict *verdict, const char *name);
void verdict_clear(struct verdict *verdict);

#endif
