/* Shared objects that a program opens while it runs. */
#ifndef DIAGNOSE_PLUGINS_H
#define DIAGNOSE_PLUGINS_H

#include "diagnose/trace.h"

/* Adds the paths of the plug-ins that belong to a library, if it is a part of an MPI stack. */
void plugins_of_library(const struct inquiry *inquiry, const char *path, struct list *plugins);
/* Lists the plug-ins of the verdict's libraries, with their own libraries and plug-ins. */
void plugins_list_all(const struct inquiry *inquiry, const struct trace *host,
                      struct verdict *verdict);
/* The same, with a warning for each that would not open. */
void plugins_check_all(const struct inquiry *inquiry, const struct trace *host,
                       struct verdict *verdict);

/* Lists the plug-in and its libraries in the verdict. `opener`, unless it is NULL, is a library
 * that is loaded by the time that the plug-in is. */
struct trace plugins_trace(const struct inquiry *inquiry, const struct trace *host,
                           const char *opener, const char *name, struct verdict *verdict);
/* Why the traced plug-in called `name` would not open, or NULL. */
struct finding *plugins_explain(const struct inquiry *inquiry, const struct trace *plugin,
                                const char *name, bool with_symbols);

#endif
