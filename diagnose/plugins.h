/* Shared objects that a program opens while it runs. */
#ifndef DIAGNOSE_PLUGINS_H
#define DIAGNOSE_PLUGINS_H

#include "diagnose/trace.h"

/* Adds the paths of the plug-ins that belong to a library, if it is a part of an MPI stack. */
void plugins_of_library(const struct inquiry *inquiry, const char *path, struct list *plugins);
/* Is it a plug-in for an accelerator whose driver this node rightly lacks? */
bool plugins_is_for_absent_hardware(const struct trace *plugin);

/* Lists the plug-in and its libraries in the verdict. */
struct trace plugins_trace(const struct inquiry *inquiry, const struct trace *host,
                           const char *name, struct verdict *verdict);
/* Why the traced plug-in called `name` would not open, or NULL. */
struct finding *plugins_explain(const struct inquiry *inquiry, const struct trace *plugin,
                                const char *name);

#endif
