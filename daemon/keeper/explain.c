/* Puts the daemon's death into words. */
#include "daemon/keeper/explain.h"

#include "common/file.h"
#include "common/text.h"
#include "diagnose/inquiry.h"

#include <stdlib.h>
#include <string.h>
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
    struct finding *findings = finding_copy(verdict.findings);
    for (struct finding *finding = findings; finding; finding = finding->next) {
        finding->status = STATUS_OWN_FAILURE;
        text_replace(&finding->stage, text_copy("daemon"));
        text_replace(&finding->message,
                     text_format("minirun's daemon cannot start: %s", finding->message));
    }
    if (findings && end->output.length)
        finding_quote(findings, buffer_text(&end->output));
    verdict_clear(&verdict);
    list_clear(&inquiry.argv);
    free(directory);
    return findings;
}

static struct finding *describe(const struct daemon_end *end)
{
    struct finding *finding = NULL;
    if (end->exec_errno) {
        finding = finding_create("daemon", "daemon-failed", "minirund",
                                 "minirun's daemon cannot start: %s", strerror(end->exec_errno));
    } else if (WIFSIGNALED(end->wait_status)) {
        finding = evidence_of_signal("daemon", "minirun's daemon", end->wait_status,
                                     end->oom_kills_at_start);
        text_replace(&finding->kind, text_copy("daemon-killed"));
    } else {
        finding =
            finding_create("daemon", "daemon-failed", "minirund",
                           "minirun's daemon exited with status %d", WEXITSTATUS(end->wait_status));
    }
    finding_quote(finding, buffer_text(&end->output));
    return finding;
}

struct finding *explain_daemon_end(const struct daemon_end *end, const struct list *environment)
{
    if (end->keeper_signal)
        return finding_create("daemon", "daemon-killed", "minirun-keeper",
                              "minirun's keeper was told to end by %s",
                              spawn_signal_name(end->keeper_signal));
    if (end->findings)
        return finding_copy(end->findings);
    if (end->abandoned || (end->exec_errno == 0 && end->wait_status == 0 && end->was_linked))
        return NULL;
    struct finding *finding = end->was_linked ? NULL : inquire(end, environment);
    return finding ? finding : describe(end);
}

struct finding *explain_dropped_variables(const struct finding *failure_with_them)
{
    struct finding *warning = finding_create(
        "daemon", "loader-variables-dropped", "LD_LIBRARY_PATH",
        "minirun's daemon runs without the forwarded LD_LIBRARY_PATH; the ranks still get it");
    finding_detail(warning, "with it", "%s", failure_with_them->message);
    finding_detail(warning, "try", "--daemon-env LD_LIBRARY_PATH=... to give the daemon its own");
    finding_quote(warning, failure_with_them->evidence);
    return finding_as_warning(warning);
}
