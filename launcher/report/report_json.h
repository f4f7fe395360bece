/* The report as data. docs/failures.md lists its fields, which are promised to users. */
#ifndef LAUNCHER_REPORT_REPORT_JSON_H
#define LAUNCHER_REPORT_REPORT_JSON_H

#include "launcher/job.h"

#include <jansson.h>

/* Both do nothing without --report-json. This one finds a bad path before the job, and makes sure
 * that an earlier job's report is not taken for this one's. */
int report_json_prepare(const struct job *job, struct error *error);
int report_json_write(const struct job *job, struct error *error);

/* Any bytes as a JSON string; NULL as null. */
json_t *report_json_text(const char *text);
json_t *report_json_list(const struct list *list);

#endif
