/* Building a verdict. What its readers need is in inquiry.h. */
#ifndef DIAGNOSE_VERDICT_H
#define DIAGNOSE_VERDICT_H

#include "diagnose/trace.h"

/* Takes over a chain of findings, and drops those whose kind and subject it has already. */
void verdict_add(struct verdict *verdict, struct finding *findings);
/* The same, with this status for all that are not warnings. */
void verdict_add_as(struct verdict *verdict, struct finding *findings, int status);
bool verdict_has_failure(const struct verdict *verdict);

/* These two skip files that are listed already. */
void verdict_list(struct verdict *verdict, const char *name, const char *path);
void verdict_list_trace(struct verdict *verdict, const struct trace *trace);

#endif
