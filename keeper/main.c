/* minirun-keeper: the first process on each node, and the last to exit.
 *
 * A process that fails to load cannot say so. The keeper is linked statically, so it cannot fail
 * to load. It takes the job's environment as data, starts the daemon in it, and waits. If the
 * daemon dies it explains why, and either way it removes what the job has left. */
#include "common/environment.h"
#include "common/file.h"
#include "common/limit.h"
#include "common/text.h"
#include "diagnose/diagnose_request.h"
#include "diagnose/serve.h"
#include "keeper/leftovers.h"
#include "keeper/private_directory.h"
#include "keeper/setup.h"
#include "keeper/uplink.h"
#include "keeper/watch.h"
#include "protocol/keeper_report.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

static struct finding *diagnose(const struct daemon_end *end, const struct list *environment)
{
    char *directory = realpath(".", NULL);
    struct diagnose_request request = {.purpose = DIAGNOSE_FAILURE,
                                       .stage = STAGE_DAEMON,
                                       .environment = *environment,
                                       .directory = directory,
                                       .exec_errno = end->exec_errno,
                                       .wait_status = end->wait_status,
                                       .stderr_tail = buffer_text(&end->output)};
    list_adopt(&request.argv, file_beside_self("minirund"));
    struct diagnosis diagnosis = diagnose_request_run(&request);
    struct finding *findings = finding_copy(diagnosis.findings);
    for (struct finding *finding = findings; finding; finding = finding->next) {
        finding->status = STATUS_OWN_FAILURE;
        finding->stage = STAGE_DAEMON;
        text_replace(&finding->message,
                     text_format("minirun's daemon cannot start: %s", finding->message));
    }
    if (findings && end->output.length)
        finding_quote(findings, buffer_text(&end->output));
    diagnosis_clear(&diagnosis);
    list_clear(&request.argv);
    free(directory);
    return findings;
}

static struct finding *describe(const struct daemon_end *end)
{
    struct finding *finding = NULL;
    if (end->exec_errno) {
        finding =
            finding_create(STAGE_DAEMON, FINDING_DAEMON_FAILED, "minirund",
                           "minirun's daemon cannot start: %s", limit_strerror(end->exec_errno));
    } else if (WIFSIGNALED(end->wait_status)) {
        finding = evidence_of_signal(STAGE_DAEMON, "minirun's daemon", end->wait_status,
                                     end->oom_kills_at_start);
        finding->kind = FINDING_DAEMON_KILLED;
    } else {
        finding =
            finding_create(STAGE_DAEMON, FINDING_DAEMON_FAILED, "minirund",
                           "minirun's daemon exited with status %d", WEXITSTATUS(end->wait_status));
    }
    finding_quote(finding, buffer_text(&end->output));
    return finding;
}

/* NULL if the daemon ended as it should, or if the launcher has gone. */
static struct finding *explain_daemon_end(const struct daemon_end *end,
                                          const struct list *environment)
{
    if (end->keeper_signal)
        return finding_create(STAGE_DAEMON, FINDING_DAEMON_KILLED, "minirun-keeper",
                              "minirun's keeper was told to end by %s",
                              spawn_signal_name(end->keeper_signal));
    if (end->findings)
        return finding_copy(end->findings);
    if (end->abandoned || (end->exec_errno == 0 && end->wait_status == 0 && end->was_linked))
        return NULL;
    struct finding *finding = end->was_linked ? NULL : diagnose(end, environment);
    return finding ? finding : describe(end);
}

static struct finding *explain_dropped_variables(const struct finding *failure_with_them)
{
    struct finding *warning = finding_create(
        STAGE_DAEMON, FINDING_LOADER_VARIABLES_DROPPED, "LD_LIBRARY_PATH",
        "minirun's daemon runs without the forwarded LD_LIBRARY_PATH; the ranks still get it");
    finding_detail(warning, DETAIL_WITH_IT, "%s", failure_with_them->message);
    finding_detail(warning, DETAIL_TRY,
                   "--daemon-env LD_LIBRARY_PATH=... to give the daemon its own");
    finding_quote(warning, failure_with_them->evidence);
    return finding_as_warning(warning);
}

/* A forwarded search path may hold libraries that suit the user's program but not the daemon.
 * If the daemon starts with the node's own loader variables instead, that will do. */
static struct finding *retry_without_loader_variables(struct bootstrap *bootstrap,
                                                      const struct list *node_environment,
                                                      struct finding *failure)
{
    struct list environment = setup_daemon_environment(bootstrap, node_environment);
    finding_append(&bootstrap->warnings, explain_dropped_variables(failure));
    struct daemon_end end = watch_daemon(bootstrap, &environment);
    if (end.was_linked || end.findings) {
        finding_destroy(failure);
        failure = explain_daemon_end(&end, &environment);
    }
    watch_clear(&end);
    list_clear(&environment);
    return failure;
}

static struct finding *run_daemon(struct bootstrap *bootstrap, const struct list *node_environment,
                                  bool *ended_well)
{
    struct list environment = setup_daemon_environment(bootstrap, &bootstrap->environment);
    struct daemon_end end = watch_daemon(bootstrap, &environment);
    struct finding *failure = explain_daemon_end(&end, &environment);
    *ended_well = end.was_linked && end.wait_status == 0 && !end.findings;
    if (failure && !end.was_linked && !end.findings && !end.keeper_signal &&
        setup_changes_loader(bootstrap, node_environment))
        failure = retry_without_loader_variables(bootstrap, node_environment, failure);
    watch_clear(&end);
    list_clear(&environment);
    return failure;
}

int main(int argc, char **argv)
{
    const char *option = argc > 1 ? argv[1] : NULL;
    file_open_standard_descriptors();
    if (text_equal(option, DIAGNOSE_OPTION))
        return serve_diagnose_request();

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    static struct bootstrap bootstrap;
    if (uplink_read_bootstrap(&bootstrap, text_equal(option, BOOTSTRAP_OPTION)) < 0)
        return KEEPER_REPORT_WRONG_VERSION;
    watch_hold_signals();
    leftovers_adopt_orphans();
    umask(S_IRWXG | S_IRWXO); /* for minirun's own files; ranks get the user's */

    struct list node_environment = setup_environment(&bootstrap);
    struct finding *failure = setup_node(&bootstrap);
    bool daemon_ended_well = false;
    if (!failure)
        failure = run_daemon(&bootstrap, &node_environment, &daemon_ended_well);
    if (failure)
        uplink_report(&bootstrap, failure);

    /* A daemon that ended well has waited for stuck processes, and has named them. */
    leftovers_clean_up(&bootstrap, !daemon_ended_well);
    private_directory_finish_sweep();
    const int status = failure ? STATUS_OWN_FAILURE : 0;
    finding_destroy(failure);
    list_clear(&node_environment);
    return status;
}
