/* Everything that went wrong in a job, or is worth a warning, kept until it is told. Equal
 * findings become one paragraph, whatever the number of nodes and ranks that they come from. */
#ifndef LAUNCHER_REPORT_H
#define LAUNCHER_REPORT_H

#include "common/finding.h"
#include "diagnose/inquiry.h"

enum { REPORT_NO_RANK = -1 };

/* One mishap, and whom it befell. Its findings may be replaced as more becomes known. */
struct entry {
    struct finding *findings;
    const char *node; /* NULL if it concerns the whole job */
    int64_t rank;
    uint32_t world;
    bool told;
};

/* A finding, and everyone that it applies to. */
struct paragraph {
    const struct finding *finding;
    struct list nodes;
    uint32_t *ranks;
    size_t rank_count;
    uint32_t world;
};

struct report {
    struct entry **entries; /* in the order in which they became known */
    size_t count;
};

/* Takes over the findings. The entry lives as long as the report. */
struct entry *report_add(struct report *report, const char *node, struct finding *findings);
void report_revise(struct entry *entry, struct finding *findings);
/* The status of the first failure, or 0. */
int report_status(const struct report *report);

enum report_part { REPORT_FAILURES, REPORT_WARNINGS, REPORT_UNTOLD_WARNINGS };

struct paragraphs {
    struct paragraph *each;
    size_t count;
};

struct paragraphs report_group(const struct report *report, enum report_part part);
void report_clear_paragraphs(struct paragraphs *paragraphs);

#endif
