/* The report in words, for stderr. Each function returns allocated text, which may be empty. */
#pragma once

#include "launcher/report/report.h"

/* What the words need to know of the job. */
struct summary {
    const char *program; /* NULL if there are several, or it is only a wrapper */
    bool is_check;
    uint32_t node_count; /* of those that were used */
    uint32_t rank_count; /* 0 if the job never came to start any */
    uint32_t ranks_stopped;
};

/* The warnings that have not been told, which now count as told. */
char *report_text_warnings(struct report *report);
/* The urgent failures, which then are no longer urgent. The final text tells them again. */
char *report_text_urgent(struct report *report, const char *sequel);
/* For a job that goes on. */
char *report_text_stacks(const struct stack_set *stacks);
/* After the job: everything that is still to tell. */
char *report_text_final(const struct report *report, const struct summary *summary);
