/* minirun: starts an MPI job, and explains in one place whatever goes wrong with it. */
#include "common/file.h"
#include "launcher/console/escape.h"
#include "launcher/options/help.h"
#include "launcher/plan/dry_run.h"
#include "launcher/report/compare.h"
#include "launcher/report/report_json.h"
#include "launcher/report/report_text.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Nothing has been started, so one line says it all. */
static int refuse(struct job *job, const struct error *error)
{
    char *text = escape_for_terminal(error->text);
    fprintf(stderr, "minirun: %s\n", text);
    free(text);
    report_add(&job->report, NULL, finding_create("usage", "usage", "", "%s", error->text));
    report_json_write(job, &(struct error){""});
    return STATUS_OWN_FAILURE;
}

static int tell(struct job *job)
{
    struct error error;
    compare_with_launch_host(job);
    if (report_json_write(job, &error) < 0)
        report_add(&job->report, NULL,
                   finding_create("report", "report-lost", "", "%s", error.text));
    report_text_print(job);
    return report_status(&job->report);
}

int main(int argc, char **argv)
{
    static struct job job;
    struct error error;
    (void)argc;
    file_open_standard_descriptors();
    list_extend(&job.environment, environ);

    if (options_read(&job.options, argv, &job.environment, &error) < 0)
        return refuse(&job, &error);
    if (job.options.mode == MODE_HELP || job.options.mode == MODE_VERSION) {
        help_print(&job.options);
        return 0;
    }
    if (report_json_prepare(&job, &error) < 0 || job_create(&job, &error) < 0)
        return refuse(&job, &error);

    if (job.options.mode != MODE_DRY_RUN)
        job_run(&job);
    else if (dry_run_print(&job, &error) < 0)
        return refuse(&job, &error);
    job_note_plan_warnings(&job);
    return tell(&job);
}
