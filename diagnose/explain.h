/* Turns a loader error into a finding: who needs the library or symbol, where the loader looked,
 * and what to try. */
#pragma once

#include "diagnose/load_map.h"

/* The map provides the details. It may be empty, and need not contain the error. If its root is a
 * plug-in, the finding names the plug-in and has STAGE_PLUGIN. The status is 127. */
struct finding *explain_loader_error(const struct diagnose_request *request,
                                     const struct load_map *map, const struct loader_error *error);
/* A warning for LOADER_ERROR_PRELOAD, which needs no map. */
struct finding *explain_preload(const struct loader_error *error);

/* An undefined symbol may never be used, so it does not always count as a fault. */
enum symbols { SYMBOLS_IGNORED, SYMBOLS_COUNT };

/* Explains the map's errors, except those that follow from others. */
struct finding *explain_load_map(const struct diagnose_request *request, const struct load_map *map,
                                 enum symbols symbols);

/* Adds a detail such as "a, b, c and 4 more", unless there are no names. */
void explain_some(struct finding *finding, enum detail_key key, const struct list *names,
                  size_t most);

/* A warning for each object that the loader says, in `text`, it cannot preload. Those in `known`
 * are left out, and the rest added to it. */
struct finding *explain_ignored_preloads(const char *text, struct list *known);
