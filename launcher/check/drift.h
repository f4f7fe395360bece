/* Finds the libraries whose path or build-id differs from that on most nodes. */
#ifndef LAUNCHER_CHECK_DRIFT_H
#define LAUNCHER_CHECK_DRIFT_H

#include "launcher/check/check.h"
#include "launcher/check/examination.h"

void drift_add(const struct node *node, const struct verdict *verdict);
/* Notes a warning for each, and marks the nodes. */
void drift_conclude(struct job *job, struct examination *examinations);
json_t *drift_describe(void);

#endif
