/* The report as data. docs/failures.md lists its fields, which are promised to users. */
#pragma once

#include <jansson.h>

#include "launcher/report/report.h"

/* The caller adds the fields that describe the nodes. */
json_t *report_json(const struct report *report);
