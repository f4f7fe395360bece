/* Compares failing nodes with the launch host. */
#include "launcher/compare.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "launcher/roster.h"

#include <stdlib.h>
#include <unistd.h>

/* What the last program that was asked about loads here. */
static struct {
    char *program;
    struct verdict verdict;
} here;

static const struct verdict *libraries_here(const struct job *job, const struct incident *incident)
{
    struct inquiry inquiry = {
        .purpose = INQUIRY_LIBRARIES, .stage = "program", .directory = job->orders.directory};
    list_extend(&inquiry.environment, job->forwarding.variables.items);
    if (incident->rank == REPORT_NO_RANK) {
        list_adopt(&inquiry.argv, file_beside_self("minirund"));
        environment_overlay(&inquiry.environment, &job->forwarding.daemon_variables);
    } else {
        const struct app *app =
            roster_app_of(&job->rosters[incident->world]->members[incident->rank]);
        list_extend(&inquiry.argv, app->argv.items);
        environment_overlay(&inquiry.environment, &app->environment);
        inquiry.directory = app->directory;
    }
    if (!text_equal(here.program, inquiry.argv.items[0])) {
        text_replace(&here.program, text_copy(inquiry.argv.items[0]));
        verdict_clear(&here.verdict);
        here.verdict = inquiry_run(&inquiry);
    }
    list_clear(&inquiry.argv);
    list_clear(&inquiry.environment);
    return &here.verdict;
}

static void name_differences(struct finding *finding, const struct verdict *there,
                             const struct verdict *ours)
{
    for (size_t i = 0; i < there->library_count; i++) {
        const struct library *library = &there->libraries[i];
        const struct library *own = verdict_library(ours, library->name);
        if (own && !text_equal(own->build_id, library->build_id))
            finding_detail(finding, "differs",
                           "%s has build-id %.12s there, but %.12s on the launch host",
                           library->path, library->build_id, own->build_id);
    }
}

static void compare(const struct job *job, const struct incident *incident, struct finding *finding)
{
    if (text_equal(finding->kind, "library-not-found") ||
        text_equal(finding->kind, "library-too-old")) {
        const struct library *library =
            verdict_library(libraries_here(job, incident), finding->subject);
        char host[256] = "on ";
        gethostname(host + 3, sizeof host - 4);
        if (library)
            finding_detail(finding, host, "%s", library->path);
    } else if (text_equal(finding->kind, "signal") && incident->rank != REPORT_NO_RANK) {
        const struct node *node =
            roster_node_of(&job->rosters[incident->world]->members[incident->rank]);
        if (node->libraries.library_count > 0 && !node->host->is_local)
            name_differences(finding, &node->libraries, libraries_here(job, incident));
    }
}

void compare_with_launch_host(struct job *job)
{
    for (size_t i = 0; i < job->report.count; i++) {
        const struct incident *incident = job->report.incidents[i];
        for (struct finding *finding = incident->findings; finding; finding = finding->next)
            if (finding->status != 0)
                compare(job, incident, finding);
    }
}
