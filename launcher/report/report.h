/* Everything that went wrong in a job, or is worth a warning, kept until it is told. Equal
 * findings become one paragraph, whatever the number of nodes and ranks that they come from. */
#ifndef LAUNCHER_REPORT_REPORT_H
#define LAUNCHER_REPORT_REPORT_H

#include "common/finding.h"
#include "diagnose/inquiry.h"

enum { REPORT_NO_RANK = -1 };

/* One mishap, and whom it befell. Its findings may be replaced as more becomes known. */
struct incident {
    struct finding *findings;
    const char *node; /* NULL if it concerns the whole job */
    int64_t rank;
    uint32_t world;
    bool may_be_effect;   /* the rank was in MPI when the job had already been doomed */
    bool library_gave_up; /* an abort that the program did not ask for */
    bool told;
};

/* A finding, and everyone that it applies to. */
struct paragraph {
    const struct finding *finding;
    const char *witness; /* the node whose evidence it is */
    struct list nodes;
    uint32_t *ranks;
    size_t rank_count;
    uint32_t world;
};

struct report {
    struct incident **incidents; /* in the order in which they became known */
    size_t count;
};

/* Takes over the findings. The incident lives as long as the report. */
struct incident *report_add(struct report *report, const char *node, struct finding *findings);
void report_revise(struct incident *incident, struct finding *findings);
void report_clear(struct report *report);
const struct finding *report_first_failure(const struct report *report);
/* Did it only follow from the `first` failure? */
bool report_is_aftermath(const struct incident *incident, const struct finding *first);
/* The status of the first failure, or 0. */
int report_status(const struct report *report);

enum report_part {
    REPORT_FAILURES = 1 << 0,
    REPORT_WARNINGS = 1 << 1,
    /* Ranks that gave up after the first failure, as those do that lose a peer. */
    REPORT_AFTERMATH = 1 << 2,
    REPORT_ONLY_UNTOLD = 1 << 3
};

struct paragraphs {
    struct paragraph *each;
    size_t count;
};

struct paragraphs report_group(const struct report *report, unsigned parts);
void report_clear_paragraphs(struct paragraphs *paragraphs);

#endif
