/* Finds out why a rank failed. */
#include "daemon/postmortem.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/cargo.h"
#include "daemon/ending.h"
#include "daemon/rank_environment.h"
#include "diagnose/inquiry.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { MOST_INQUIRIES = 16 };

/* One way of failing, and the ranks that wait to hear the reason. */
struct failure {
    const struct app *app;
    char *symptoms;
    struct capture capture;
    bool answered;
    struct verdict verdict;
    struct rank **waiting;
    size_t waiting_count;
};

static struct {
    struct failure failures[MOST_INQUIRIES];
    size_t count;
    size_t unanswered;
    char *oom_kills_at_start;
} postmortem;

static char *count_oom_kills(void)
{
    return file_field("/proc/vmstat", "oom_kill");
}

void postmortem_prepare(void)
{
    text_replace(&postmortem.oom_kills_at_start, count_oom_kills());
}

static struct finding *describe_signal(const struct rank *rank, const char *program)
{
    const int number = WTERMSIG(rank->wait_status);
    char *how = spawn_describe_end(rank->wait_status);
    char *oom_kills = count_oom_kills();
    struct finding *finding = NULL;
    if (number == SIGKILL && !text_equal(oom_kills, postmortem.oom_kills_at_start)) {
        finding = finding_create("run", "out-of-memory", program,
                                 "%s was killed by the kernel: out of memory", program);
        finding_detail(finding, "because",
                       "it died of SIGKILL, and the kernel's oom_kill count rose during the job");
    } else {
        finding = finding_create("run", "signal", spawn_signal_name(number), "%s %s", program, how);
    }
    if (number == SIGILL) {
        char *model = file_field("/proc/cpuinfo", "model name");
        finding_detail(finding, "CPU there", "%s", model);
        free(model);
    }
    free(oom_kills);
    free(how);
    return finding;
}

static struct finding *describe_spawn_failure(const struct rank *rank, const char *program)
{
    const char *cause = strerror(rank->spawn_failure.code);
    const char *directory = cargo_working_directory(rank->local, rank->app);
    struct finding *finding = NULL;
    switch (rank->spawn_failure.step) {
    case SPAWN_STEP_FORK:
        return finding_create("daemon", "cannot-start", program, "cannot start a process: %s",
                              cause);
    case SPAWN_STEP_DIRECTORY:
        return finding_create("daemon", "working-directory", directory,
                              "cannot enter the working directory %s: %s", directory, cause);
    case SPAWN_STEP_BIND:
        return finding_create("daemon", "cannot-bind", rank->cpus, "cannot bind to CPUs %s: %s",
                              rank->cpus, cause);
    case SPAWN_STEP_EXEC:
        finding = finding_create("program", "program-not-executable", program, "cannot run %s: %s",
                                 program, cause);
        finding->status =
            rank->spawn_failure.code == ENOENT ? STATUS_CANNOT_LOAD : STATUS_CANNOT_EXECUTE;
    }
    return finding;
}

/* What can be said without an inquiry. */
static struct finding *describe(const struct rank *rank)
{
    const char *program = rank->app->argv.items[0];
    if (rank->spawn_failure.code)
        return describe_spawn_failure(rank, program);
    struct finding *finding = NULL;
    if (WIFSIGNALED(rank->wait_status))
        finding = describe_signal(rank, program);
    else if (rank->wait_status == 0)
        finding = finding_create("run", "no-finalize", program,
                                 "%s exited with status 0 without calling MPI_Finalize", program);
    else
        finding = finding_create("run", "exit", program, "%s exited with status %d", program,
                                 WEXITSTATUS(rank->wait_status));
    finding->status = rank->wait_status ? spawn_exit_status(rank->wait_status) : 1;
    finding_quote(finding, buffer_text(&rank->stderr_tail));
    return finding;
}

/* A cause replaces a bare exit status, but a crash is worth telling along with its cause. */
static void send_diagnosis(const struct rank *rank, const struct verdict *inquired)
{
    struct verdict verdict = *inquired;
    verdict.findings = NULL;
    if (!inquired->findings || WIFSIGNALED(rank->wait_status))
        verdict.findings = describe(rank);
    finding_append(&verdict.findings, finding_copy(inquired->findings));
    struct buffer body = daemon_about_rank(rank);
    verdict_pack(&body, &verdict);
    link_send(rank->local->daemon->link, MESSAGE_DIAGNOSIS, &body);
    finding_destroy(verdict.findings);
}

static void on_inquiry_ended(void *context, int wait_status)
{
    struct failure *failure = context;
    capture_collect(&failure->capture, wait_status);
    struct unpack in = unpack_buffer(&failure->capture.output);
    failure->verdict = verdict_unpack(&in);
    failure->answered = true;
    capture_clear(&failure->capture);
    for (size_t i = 0; i < failure->waiting_count; i++)
        send_diagnosis(failure->waiting[i], &failure->verdict);
    postmortem.unanswered--;
    ending_advance(failure->waiting[0]->local->daemon);
}

static void start_inquiry(struct failure *failure, const struct rank *rank)
{
    struct inquiry inquiry = {.purpose = INQUIRY_FAILURE,
                              .stage = "program",
                              .directory = cargo_working_directory(rank->local, rank->app),
                              .exec_errno = rank->spawn_failure.code,
                              .wait_status = rank->wait_status,
                              .stderr_tail = buffer_text(&rank->stderr_tail)};
    inquiry.environment = rank_environment_base(rank->local, rank->app);
    inquiry.argv = cargo_argv(rank->local, rank->app);
    failure->answered = inquiry_start(&failure->capture, &inquiry) < 0;
    if (!failure->answered) {
        postmortem.unanswered++;
        loop_on_child(failure->capture.pid, on_inquiry_ended, failure);
    }
    list_clear(&inquiry.environment);
    list_clear(&inquiry.argv);
}

/* Without its digits, which are mostly process ids, addresses and ranks. */
static char *summarise_symptoms(const struct rank *rank)
{
    struct buffer symptoms = {0};
    buffer_format(&symptoms, "%d %d ", rank->wait_status, rank->spawn_failure.code);
    for (const char *at = buffer_text(&rank->stderr_tail); *at; at++)
        if (!isxdigit((unsigned char)*at))
            buffer_add(&symptoms, at, 1);
    return buffer_take(&symptoms);
}

static struct failure *find_failure(const struct rank *rank)
{
    char *symptoms = summarise_symptoms(rank);
    struct failure *failure = postmortem.failures;
    while (failure < postmortem.failures + postmortem.count &&
           (failure->app != rank->app || !text_equal(failure->symptoms, symptoms)))
        failure++;
    if (failure == postmortem.failures + MOST_INQUIRIES) {
        failure = NULL;
    } else if (failure == postmortem.failures + postmortem.count) {
        postmortem.count++;
        *failure = (struct failure){.app = rank->app, .symptoms = text_copy(symptoms)};
        start_inquiry(failure, rank);
    }
    free(symptoms);
    return failure;
}

void postmortem_examine(struct rank *rank)
{
    const bool could_be_loading =
        rank->wait_status != 0 &&
        (!rank->spawn_failure.code || rank->spawn_failure.step == SPAWN_STEP_EXEC);
    struct failure *failure = could_be_loading ? find_failure(rank) : NULL;
    if (!failure || failure->answered) {
        send_diagnosis(rank, failure ? &failure->verdict : &(struct verdict){0});
        return;
    }
    failure->waiting = memory_grow(failure->waiting, failure->waiting_count, sizeof(struct rank *));
    failure->waiting[failure->waiting_count++] = rank;
}

bool postmortem_is_idle(void)
{
    return postmortem.unanswered == 0;
}

void postmortem_report_dlopen_logs(struct daemon *daemon)
{
    if (daemon->world_count == 0 || !(daemon->worlds[0]->start.flags & START_DEBUG_DLOPEN))
        return;
    struct inquiry inquiry = {.purpose = INQUIRY_DLOPEN_LOGS,
                              .stage = "plugin",
                              .environment = daemon->orders.environment,
                              .directory = daemon->orders.directory};
    file_glob(daemon->orders.private_directory, DLOPEN_LOG_NAME ".*", &inquiry.objects);
    struct verdict verdict = inquiry_run(&inquiry);
    daemon_report(daemon, finding_copy(verdict.findings));
    verdict_clear(&verdict);
    list_clear(&inquiry.objects);
}
