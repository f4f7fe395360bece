/* Asks Slurm about the job that we are in. */
#pragma once

#include "common/list.h"

/* `answer` is empty if there was none. */
typedef void slurm_queue_callback(void *context, const char *answer);

/* `format` is squeue's, such as %N. Calls back once, perhaps before it returns. */
void slurm_queue_ask(const struct list *job_environment, const char *format,
                     slurm_queue_callback *done, void *context);
/* The same for `scontrol --details show job`, which tells what the job holds on each node. */
void slurm_queue_ask_details(const struct list *job_environment, slurm_queue_callback *done,
                             void *context);
