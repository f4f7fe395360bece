/* Shared objects that a program opens while it runs. */
#pragma once

#include "diagnose/explain.h"

/* Adds the paths of the plug-ins that belong to a library, if it is a part of an MPI stack. */
void plugins_of_library(const struct diagnose_request *request, const char *path,
                        struct list *plugins);
/* Lists the plug-ins of the libraries in the diagnosis, with their own libraries and plug-ins. */
void plugins_list_all(const struct diagnose_request *request, const struct load_map *program,
                      struct diagnosis *diagnosis);
/* The same, with a warning for each that would not open. */
void plugins_check_all(const struct diagnose_request *request, const struct load_map *program,
                       struct diagnosis *diagnosis);

/* Makes the plug-in's load map, and lists it and its libraries in the diagnosis. */
struct load_map plugins_open(const struct diagnose_request *request, const struct load_map *program,
                             const char *name, struct diagnosis *diagnosis);
/* Why the plug-in called `name` would not open, going by its map; or NULL. */
struct finding *plugins_explain(const struct diagnose_request *request,
                                const struct load_map *plugin, const char *name,
                                enum symbols symbols);
