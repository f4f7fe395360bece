/* Shared objects that a program opens while it runs. */
#ifndef DIAGNOSE_PLUGINS_H
#define DIAGNOSE_PLUGINS_H

#include "diagnose/explain.h"

/* Adds the paths of the plug-ins that belong to a library, if it is a part of an MPI stack. */
void plugins_of_library(const struct inquiry *inquiry, const char *path, struct list *plugins);
/* Lists the plug-ins of the verdict's libraries, with their own libraries and plug-ins. */
void plugins_list_all(const struct inquiry *inquiry, const struct load_map *host,
                      struct verdict *verdict);
/* The same, with a warning for each that would not open. */
void plugins_check_all(const struct inquiry *inquiry, const struct load_map *host,
                       struct verdict *verdict);

/* Lists the plug-in and its libraries in the verdict. */
struct load_map plugins_open(const struct inquiry *inquiry, const struct load_map *host,
                             const char *name, struct verdict *verdict);
/* Why the plug-in called `name` would not open, going by its map; or NULL. */
struct finding *plugins_explain(const struct inquiry *inquiry, const struct load_map *plugin,
                                const char *name, enum symbols symbols);

#endif
