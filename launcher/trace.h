/* --trace and --trace-file: a launch as it happens. When they are off, each call is one test. */
#ifndef LAUNCHER_TRACE_H
#define LAUNCHER_TRACE_H

#include "launcher/job.h"

int trace_open(const struct job *job, struct error *error);
bool trace_is_on(void);
/* `node` is NULL for the launcher itself. */
void trace(const struct node *node, const char *format, ...) PRINTF_LIKE(2);
/* Ends the last phase and begins the next. NULL ends the job, and tells where the time went. */
void trace_phase(const char *name);
void trace_node_state(const struct node *node);
void trace_close(void);

#endif
