/* Finds out why a rank failed. */
#include "daemon/postmortem.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/cargo.h"
#include "daemon/ending.h"
#include "daemon/obituary.h"
#include "daemon/output.h"
#include "daemon/rank_environment.h"
#include "diagnose/evidence.h"
#include "diagnose/inquiry.h"

#include <stdlib.h>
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
    struct capture dlopen_logs;
    struct list ignored_preloads;
} postmortem;

/* `failure` is NULL if there was no inquiry. */
static void send_diagnosis(const struct rank *rank, const struct failure *failure)
{
    struct verdict verdict = failure ? failure->verdict : (struct verdict){0};
    const bool inquiry_hung = failure && WIFSIGNALED(failure->capture.wait_status);
    verdict.findings = obituary_write(rank, verdict.findings, inquiry_hung);
    struct buffer body = daemon_about_rank(rank);
    verdict_pack(&body, &verdict);
    link_send(rank->local->daemon->link, MESSAGE_DIAGNOSIS, &body);
    finding_destroy(verdict.findings);
}

/* Asks about the app's program, in the ranks' environment and directory. */
static bool start_inquiry(struct capture *capture, struct inquiry inquiry,
                          const struct local_world *local, const struct app *app)
{
    inquiry.directory = cargo_working_directory(local, app);
    inquiry.environment = rank_environment_base(local, app);
    inquiry.argv = cargo_argv(local, app);
    const bool started = inquiry_start(capture, &inquiry) == 0;
    postmortem.unanswered += started;
    list_clear(&inquiry.environment);
    list_clear(&inquiry.argv);
    return started;
}

static void on_inquiry_ended(void *context, int wait_status)
{
    struct failure *failure = context;
    failure->verdict = inquiry_finish(&failure->capture, wait_status);
    failure->answered = true;
    for (size_t i = 0; i < failure->waiting_count; i++)
        send_diagnosis(failure->waiting[i], failure);
    postmortem.unanswered--;
    ending_advance(failure->waiting[0]->local->daemon);
}

/* NULL if there have been too many different failures to examine another. */
static struct failure *find_failure(const struct rank *rank, int wait_status, const char *words)
{
    char *symptoms = evidence_gist(words, "");
    text_replace(&symptoms,
                 text_format("%d %d %s", wait_status, rank->spawn_failure.code, symptoms));
    struct failure *failure = postmortem.failures;
    struct failure *const end = failure + postmortem.count;
    while (failure < end && (failure->app != rank->app || !text_equal(failure->symptoms, symptoms)))
        failure++;
    if (failure < end || postmortem.count == MOST_INQUIRIES) {
        free(symptoms);
        return failure < end ? failure : NULL;
    }
    postmortem.count++;
    *failure = (struct failure){.app = rank->app, .symptoms = symptoms};
    const struct inquiry inquiry = {.purpose = INQUIRY_FAILURE,
                                    .stage = "program",
                                    .exec_errno = rank->spawn_failure.code,
                                    .wait_status = wait_status,
                                    .stderr_tail = words};
    if (start_inquiry(&failure->capture, inquiry, rank->local, rank->app))
        loop_on_child(failure->capture.pid, on_inquiry_ended, failure);
    else
        failure->answered = true;
    return failure;
}

static void examine(struct rank *rank, int wait_status)
{
    const bool could_be_loading = wait_status != 0 && (!rank->spawn_failure.code ||
                                                       rank->spawn_failure.step == SPAWN_STEP_EXEC);
    output_read_waiting(&rank->outputs[STREAM_STDERR]);
    char *words = obituary_last_words(rank);
    struct failure *failure = could_be_loading ? find_failure(rank, wait_status, words) : NULL;
    free(words);
    if (!failure || failure->answered) {
        send_diagnosis(rank, failure);
        return;
    }
    failure->waiting = memory_grow(failure->waiting, failure->waiting_count, sizeof(struct rank *));
    failure->waiting[failure->waiting_count++] = rank;
}

void postmortem_examine(struct rank *rank)
{
    if (!rank->aborted)
        examine(rank, rank->wait_status);
}

void postmortem_examine_abort(struct rank *rank)
{
    const bool is_news = rank->state == RANK_RUNNING && !rank->aborted;
    rank->aborted |= is_news;
    if (is_news)
        examine(rank, W_EXITCODE(1, 0));
}

bool postmortem_is_idle(void)
{
    return postmortem.unanswered == 0;
}

void postmortem_hear_first_words(const struct rank *rank, const char *words)
{
    struct finding *warnings = inquiry_ignored_preloads(words, &postmortem.ignored_preloads);
    if (warnings)
        daemon_report(rank->local->daemon, warnings);
}

static void on_dlopen_logs_read(void *daemon, int wait_status)
{
    struct verdict verdict = inquiry_finish(&postmortem.dlopen_logs, wait_status);
    daemon_report(daemon, finding_copy(verdict.findings));
    verdict_clear(&verdict);
    postmortem.unanswered--;
    ending_advance(daemon);
}

void postmortem_read_dlopen_logs(struct daemon *daemon)
{
    const struct local_world *local = daemon->world_count ? daemon->worlds[0] : NULL;
    if (!local || !local->rank_count || !(local->start.flags & START_DEBUG_DLOPEN))
        return;
    struct inquiry inquiry = {.purpose = INQUIRY_DLOPEN_LOGS, .stage = "plugin"};
    file_glob(daemon->orders.private_directory, DLOPEN_LOG_NAME ".*", &inquiry.objects);
    if (start_inquiry(&postmortem.dlopen_logs, inquiry, local, local->ranks[0].app))
        loop_on_child(postmortem.dlopen_logs.pid, on_dlopen_logs_read, daemon);
    list_clear(&inquiry.objects);
}
