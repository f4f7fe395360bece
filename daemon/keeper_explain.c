/* Puts the daemon's death into words. */
#include "daemon/keeper_explain.h"

#include "common/file.h"
#include "common/text.h"
#include "diagnose/inquiry.h"

#include <stdlib.h>
#include <sys/wait.h>

static struct finding *inquire(const struct daemon_end *end, const struct list *environment)
{
    char *directory = realpath(".", NULL);
    struct inquiry inquiry = {.purpose = INQUIRY_FAILURE,
                              .stage = "daemon",
                              .environment = *environment,
                              .directory = directory,
                              .exec_errno = end->exec_errno,
                              .wait_status = end->wait_status,
                              .stderr_tail = buffer_text(&end->output)};
    list_adopt(&inquiry.argv, file_beside_self("minirund"));
    struct verdict verdict = inquiry_run(&inquiry);
    struct finding *findings = verdict.findings;
    verdict.findings = NULL;
    for (struct finding *finding = findings; finding; finding = finding->next) {
        finding->status = STATUS_OWN_FAILURE;
        text_replace(&finding->message,
                     text_format("minirun's daemon cannot start: %s", finding->message));
    }
    verdict_clear(&verdict);
    list_clear(&inquiry.argv);
    free(directory);
    return findings;
}

struct finding *explain_daemon_end(const struct daemon_end *end, const struct orders *orders,
                                   const struct list *environment)
{
    (void)orders;
    if (end->keeper_signal)
        return finding_create("daemon", "daemon-killed", "minirun-keeper",
                              "minirun's keeper was told to end by %s",
                              spawn_signal_name(end->keeper_signal));
    if (end->findings)
        return finding_copy(end->findings);
    if (end->abandoned || (end->exec_errno == 0 && end->wait_status == 0 && end->was_linked))
        return NULL;
    struct finding *finding = end->was_linked ? NULL : inquire(end, environment);
    if (finding)
        return finding;
    char *how = spawn_describe_end(end->wait_status);
    finding =
        finding_create("daemon", WIFSIGNALED(end->wait_status) ? "daemon-killed" : "daemon-failed",
                       "minirund", "minirun's daemon %s", how);
    finding_quote(finding, buffer_text(&end->output));
    free(how);
    return finding;
}

struct finding *explain_dropped_variables(const struct finding *failure_with_them)
{
    struct finding *warning = finding_create(
        "daemon", "loader-variables-dropped", "LD_LIBRARY_PATH",
        "minirun's daemon runs without the forwarded LD_LIBRARY_PATH; the ranks still get it");
    finding_detail(warning, "with it", "%s", failure_with_them->message);
    finding_quote(warning, failure_with_them->evidence);
    return finding_as_warning(warning);
}
