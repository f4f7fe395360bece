/* From the loader's complaint to a finding: who needs the thing, where it was sought, what to try.
 */
#ifndef DIAGNOSE_EXPLAIN_H
#define DIAGNOSE_EXPLAIN_H

#include "diagnose/load_map.h"

/* The map supplies the background; it may be empty, and need not share the complaint. If its
 * root is a plug-in, the finding names that and has the stage "plugin". The status is 127. */
struct finding *explain_complaint(const struct inquiry *inquiry, const struct load_map *map,
                                  const struct complaint *complaint);
/* A warning, for COMPLAINT_PRELOAD, which needs no background. */
struct finding *explain_preload(const struct complaint *complaint);

/* An undefined symbol may never be used, so it is not always held against an object. */
enum symbols { SYMBOLS_IGNORED, SYMBOLS_COUNT };

/* Explains a map's own complaints, leaving out those that merely follow from others. */
struct finding *explain_load_map(const struct inquiry *inquiry, const struct load_map *map,
                                 enum symbols symbols);

/* Adds a detail such as "a, b, c and 4 more", unless there are no names. */
void explain_some(struct finding *finding, const char *label, const struct list *names,
                  size_t most);

#endif
