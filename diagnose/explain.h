/* From the loader's complaint to a finding: who needs the thing, where it was sought, what to try.
 */
#ifndef DIAGNOSE_EXPLAIN_H
#define DIAGNOSE_EXPLAIN_H

#include "diagnose/trace.h"

/* The trace supplies the background; it may be empty, and need not share the complaint. If its
 * root is a plug-in, the finding names that and has the stage "plugin". The status is 127. */
struct finding *explain_complaint(const struct inquiry *inquiry, const struct trace *trace,
                                  const struct complaint *complaint);
/* A warning, for COMPLAINT_PRELOAD, which needs no background. */
struct finding *explain_preload(const struct complaint *complaint);
/* Explains a trace's own complaints, leaving out those that merely follow from others. An
 * undefined symbol may never be used, so those count only `with_symbols`. */
struct finding *explain_trace(const struct inquiry *inquiry, const struct trace *trace,
                              bool with_symbols);

#endif
