/* The end of every run: the report as text and as JSON. */
#pragma once

#include "launcher/check/check.h"

/* Starts zeroed. */
struct summary_files {
    struct console_file
        *json; /* open from the start, in case it is a pipe that can be opened only once */
};

/* Finds a bad path for --report-json before the job, and makes sure that an earlier job's report is
 * not taken for this one's. */
int summary_open(const struct job *job, struct summary_files *files, struct error *error);

/* Both return minirun's exit status. The first is for a job of which nothing has started. */
int summary_refuse(struct job *job, struct summary_files *files, const struct error *error);
int summary_tell(struct job *job, struct summary_files *files, const struct check *check);
