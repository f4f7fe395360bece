/* Keeps findings, and tells the cause from its effects. */
#include "launcher/report/report.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>

struct incident *report_add(struct report *report, const char *node, struct finding *findings)
{
    struct incident *incident = memory_new(1, sizeof *incident);
    *incident = (struct incident){.findings = findings, .node = node, .rank = REPORT_NO_RANK};
    report->incidents = memory_grow(report->incidents, report->count, sizeof(struct incident *));
    report->incidents[report->count++] = incident;
    return incident;
}

void report_revise(struct incident *incident, struct finding *findings)
{
    finding_destroy(incident->findings);
    incident->findings = findings;
}

void report_clear(struct report *report)
{
    for (size_t i = 0; i < report->count; i++) {
        finding_destroy(report->incidents[i]->findings);
        free(report->incidents[i]);
    }
    free(report->incidents);
    *report = (struct report){0};
}

static const struct finding *failure_in(const struct incident *incident)
{
    const struct finding *finding = incident->findings;
    while (finding && finding->status == 0)
        finding = finding->next;
    return finding;
}

static bool gave_up(const struct finding *failure)
{
    return text_matches(failure->kind, "exit abort") ||
           text_matches(failure->subject, "SIGABRT SIGPIPE");
}

/* A dying rank's sockets close before its daemon hears of the death, so the abort of a peer that
 * noticed can reach us first. */
const struct finding *report_first_failure(const struct report *report)
{
    const struct finding *early_abort = NULL;
    for (size_t i = 0; i < report->count; i++) {
        const struct incident *incident = report->incidents[i];
        const struct finding *failure = failure_in(incident);
        if (failure && !early_abort && incident->library_gave_up)
            early_abort = failure;
        else if (failure && (!early_abort || (incident->node && !gave_up(failure))))
            return failure;
    }
    return early_abort;
}

int report_status(const struct report *report)
{
    const struct finding *first = report_first_failure(report);
    return first ? first->status : 0;
}

static bool has_load_failure(const struct finding *chain)
{
    while (chain && !(chain->status && finding_is_load_failure(chain)))
        chain = chain->next;
    return chain;
}

/* An MPI library gives up when a peer has gone. A rank that ends just as the first did, or that
 * has a cause of its own, is no such case. */
bool report_is_aftermath(const struct incident *incident, const struct finding *first)
{
    const struct finding *own = failure_in(incident);
    if (!(incident->may_be_effect || incident->library_gave_up) || !own || own == first ||
        has_load_failure(own))
        return false;
    return gave_up(own) && (!text_equal(own->message, first->message) || has_load_failure(first));
}
