/* The report in words, on stderr. */
#ifndef LAUNCHER_REPORT_REPORT_TEXT_H
#define LAUNCHER_REPORT_REPORT_TEXT_H

#include "launcher/job.h"

/* While the job runs: tells the warnings that have not been told. */
void report_text_say_warnings(struct report *report);
/* The same in a moment, so that other nodes with the same trouble share the paragraph. */
void report_text_say_warnings_soon(struct report *report);
/* After the job: everything that is still to tell. */
void report_text_print(const struct job *job);

#endif
