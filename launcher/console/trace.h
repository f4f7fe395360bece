/* --trace and --trace-file: a launch as it happens. Every function accepts a NULL trace, which is
 * one that is off. */
#pragma once

#include "launcher/console/console.h"

/* In place of a node's number. */
#define TRACE_LAUNCHER UINT32_MAX

struct trace;

/* NULL if neither option is given. Takes over the names of the nodes. */
struct trace *trace_create(const struct options *options, struct list node_names,
                           struct console *console);
void trace_event(struct trace *trace, uint32_t node, const char *format, ...) PRINTF_LIKE(3);
/* `world` is that of its rank, or NULL if it is the whole node's. */
void trace_span(struct trace *trace, uint32_t node, const struct world *world,
                const struct message_span *span);
/* Ends the last phase and begins the next. NULL ends the job, and tells where the time went. */
void trace_phase(struct trace *trace, const char *name);
void trace_node_state(struct trace *trace, uint32_t node, const char *name, bool is_last);
/* Completes the file. */
void trace_close(struct trace *trace);
/* Why the file is incomplete, or NULL. */
const char *trace_failure(const struct trace *trace);
