/* minirun: starts an MPI job, and explains in one place whatever goes wrong with it. */
#include <errno.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/file.h"
#include "common/limit.h"
#include "launcher/dry_run.h"
#include "launcher/options/help.h"
#include "launcher/run.h"
#include "launcher/signals.h"
#include "launcher/starter/starter.h"
#include "launcher/summary.h"

/* Decides all that can be decided before anything starts. */
static int plan(struct job *job, struct error *error)
{
    if (sodium_init() < 0)
        return error_set(error, "libsodium cannot start");
    return job_plan(job, error) < 0 ? -1 : node_create_all(job, starter_choose, error);
}

static int print_help(const struct options *options)
{
    help_print(options);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    if (errno == EPIPE)
        return STATUS_SIGNAL_BASE + SIGPIPE;
    fprintf(stderr, "minirun: cannot write to stdout: %s\n", limit_strerror(errno));
    return STATUS_OWN_FAILURE;
}

int main(int argc, char **argv)
{
    static struct job job;
    static struct summary_files files;
    struct check *check = NULL;
    char *dry_run = NULL;
    struct error error;
    (void)argc;
    file_open_standard_descriptors();
    signals_prepare();

    int result = job_read_options(&job, argv, &error);
    if (result == 0 && (job.options.mode == MODE_HELP || job.options.mode == MODE_VERSION))
        return print_help(&job.options);
    if (result == 0)
        result = plan(&job, &error);
    if (result == 0 && job.options.mode == MODE_DRY_RUN)
        result = dry_run_describe(&job, &dry_run, &error);

    run_begin(&job);
    if (summary_open(&job, &files, result == 0 ? &error : &(struct error){""}) < 0)
        result = -1;
    if (result == 0 && dry_run)
        console_print(job.parts.console, STREAM_STDOUT, dry_run);
    else if (result == 0 && !job.stop_signal)
        result = run_job(&job, &check, &error);
    free(dry_run);
    return result < 0 ? summary_refuse(&job, &files, &error) : summary_tell(&job, &files, check);
}
