/* Gathers what is known of a failed rank: whether it could load, and where it was. */
#include "daemon/rank_diagnosis.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/failure_stack.h"
#include "daemon/node_causes.h"
#include "daemon/output.h"
#include "daemon/rank_end.h"
#include "daemon/rank_environment.h"
#include "diagnose/diagnose_request.h"
#include "diagnose/evidence.h"
#include "diagnose/last_words.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { MOST_DIAGNOSES = 16, PART_COUNT = 2 };

/* One set of symptoms, and the ranks that wait for its diagnosis. */
struct failure {
    const struct app *app;
    char *symptoms;
    struct capture capture;
    bool answered;
    struct diagnosis diagnosis;
    struct rank **waiting;
    size_t waiting_count;
};

static struct {
    struct failure failures[MOST_DIAGNOSES];
    size_t count;
    size_t unanswered;
    struct capture dlopen_logs;

} state;

/* An allocated string. NUL bytes become spaces, since one would hide what follows it. */
static char *stderr_tail(const struct rank *rank)
{
    const struct buffer *tail = &rank->stderr_tail;
    char *text = text_copy_part(buffer_text(tail), tail->length);
    for (size_t i = 0; i < tail->length; i++)
        if (text[i] == '\0')
            text[i] = ' ';
    return text;
}

char *rank_diagnosis_read_stderr(struct rank *rank)
{
    output_read_waiting(&rank->outputs[STREAM_STDERR]);
    return stderr_tail(rank);
}

/* With the text that came with an abort, if that says more. */
static char *last_words_of(const struct rank *rank)
{
    char *said = stderr_tail(rank);
    const char *text = rank->abort_text;
    if (text && !text_matches(text, "N/A abort") && !strstr(said, text) &&
        !last_words_tell_of_abort_call(said) && !strstr(said, "Fatal error in "))
        text_replace(&said, text_format("%s\n%s", said, text));
    return said;
}

/* A failure to load replaces the plain description of the end, unless the rank has aborted. Other
 * findings follow that description. */
static void describe(const struct rank *rank, struct message_diagnosis *message)
{
    struct finding *findings = finding_copy(message->diagnosis.findings);
    struct finding *ending = rank_end_describe(rank);
    struct finding *cause = rank->aborted ? NULL : findings;
    while (cause && (!cause->status || cause->kind == FINDING_SYMBOL_UNVERSIONED))
        cause = cause->next;
    char *said = last_words_of(rank);
    const unsigned parts = (stack_is_known(&rank->failure_stack->stack) ? 0 : QUOTE_BACKTRACE) |
                           (rank->aborted ? 0 : QUOTE_HELP_TEXTS);
    if (*said)
        last_words_quote(cause ? cause : ending, said, parts);
    if (cause) {
        if (!rank->spawn_failure.code && cause->status != STATUS_CANNOT_LOAD &&
            cause->status != STATUS_CANNOT_EXECUTE)
            finding_detail(cause, DETAIL_THEN, "%s", ending->message);
        finding_destroy(ending);
    } else {
        message->is_fatal_error = rank_end_explain(rank, said, ending);
        message->stack = rank->failure_stack->stack;
        ending->next = findings;
    }
    message->diagnosis.findings = cause ? findings : ending;
    free(said);
}

static void send_diagnosis(const struct rank *rank)
{
    const struct failure *failure = rank->failure;
    struct message_diagnosis message = {.id = daemon_rank_id(rank)};
    if (failure)
        message.diagnosis = failure->diagnosis;
    describe(rank, &message);
    if (failure && WIFSIGNALED(failure->capture.wait_status))
        finding_detail(message.diagnosis.findings, DETAIL_NOTE,
                       "the look at its libraries did not finish; a file system may hang there");
    link_send(rank->local->daemon->link, MESSAGE_DIAGNOSIS, message_diagnosis_pack(&message));
    finding_destroy(message.diagnosis.findings);
}

/* A rank waits for two things: the look at its libraries, and its stack. */
static void finish_part(struct rank *rank)
{
    state.unanswered--;
    if (--rank->parts_awaited == 0)
        send_diagnosis(rank);
    daemon_advance(rank->local->daemon);
}

/* Asks about the rank's program, in its environment and directory. */
static bool start_diagnosis(struct capture *capture, struct diagnose_request request,
                            const struct rank *rank)
{
    request.directory = rank->program->directory;
    request.environment = rank_environment_base(rank->local, rank->app, request.directory);
    request.argv = rank->program->argv;
    const bool started = diagnose_request_start(capture, &request) == 0;
    state.unanswered += started;
    list_clear(&request.environment);

    return started;
}

static void on_diagnosed(void *context, int wait_status)
{
    struct failure *failure = context;
    failure->diagnosis = diagnose_request_finish(&failure->capture, wait_status);
    failure->answered = true;
    for (size_t i = 0; i < failure->waiting_count; i++)
        finish_part(failure->waiting[i]);
    state.unanswered--;
}

/* NULL if there have been too many different failures to examine another. */
static struct failure *find_failure(const struct rank *rank, int wait_status, const char *tail)
{
    char *symptoms = evidence_gist(tail, "");
    text_replace(&symptoms,
                 text_format("%d %d %s", wait_status, rank->spawn_failure.code, symptoms));
    struct failure *failure = state.failures;
    struct failure *const end = failure + state.count;
    while (failure < end && (failure->app != rank->app || !text_equal(failure->symptoms, symptoms)))
        failure++;
    if (failure < end || state.count == MOST_DIAGNOSES) {
        free(symptoms);
        return failure < end ? failure : NULL;
    }
    state.count++;
    *failure = (struct failure){.app = rank->app, .symptoms = symptoms};
    const struct diagnose_request request = {.purpose = DIAGNOSE_FAILURE,
                                             .stage = STAGE_PROGRAM,
                                             .exec_errno = rank->spawn_failure.code,
                                             .wait_status = wait_status,
                                             .stderr_tail = tail};
    if (start_diagnosis(&failure->capture, request, rank))
        loop_on_child(failure->capture.pid, on_diagnosed, failure);
    else
        failure->answered = true;
    return failure;
}

static void on_stack_found(struct rank *rank)
{
    if (rank->release) {
        rank_release *release = rank->release;
        rank->release = NULL;
        release(rank);
    }
    finish_part(rank);
}

static void examine(struct rank *rank, int wait_status)
{
    const bool could_be_loading = wait_status != 0 && (!rank->spawn_failure.code ||
                                                       rank->spawn_failure.step == SPAWN_STEP_EXEC);
    node_causes_look();
    char *tail = rank_diagnosis_read_stderr(rank);
    rank->parts_awaited = PART_COUNT;
    state.unanswered += PART_COUNT;
    if (rank->aborted)
        failure_stack_of_abort(rank, on_stack_found);
    else
        failure_stack_of_end(rank, tail, on_stack_found);
    struct failure *failure = rank->failure =
        could_be_loading ? find_failure(rank, wait_status, tail) : NULL;
    free(tail);
    if (!failure || failure->answered) {
        finish_part(rank);
        return;
    }
    failure->waiting = memory_grow(failure->waiting, failure->waiting_count, sizeof(struct rank *));
    failure->waiting[failure->waiting_count++] = rank;
}

void rank_diagnosis_examine(struct rank *rank)
{
    if (!rank->aborted)
        examine(rank, rank->wait_status);
}

void rank_diagnosis_examine_abort(struct rank *rank, int code, const char *text,
                                  rank_release *release)
{
    if (rank->aborted || rank->end_is_told) {
        if (!rank->release)
            release(rank);
        return;
    }
    rank->aborted = true;
    rank->abort_code = code;
    rank->abort_text = text_copy(text);
    rank->release = release;
    examine(rank, W_EXITCODE(1, 0));
}

bool rank_diagnosis_is_idle(void)
{
    return state.unanswered == 0;
}

static void on_dlopen_logs_read(void *daemon, int wait_status)
{
    struct diagnosis diagnosis = diagnose_request_finish(&state.dlopen_logs, wait_status);
    daemon_report(daemon, finding_copy(diagnosis.findings));
    diagnosis_clear(&diagnosis);
    state.unanswered--;
    daemon_advance(daemon);
}

void rank_diagnosis_read_dlopen_logs(struct daemon *daemon)
{
    const struct local_world *local = daemon->world_count ? daemon->worlds[0] : NULL;
    if (!local || !local->rank_count || !local->ranks[0].program->directory ||
        !(local->start.flags & START_DEBUG_DLOPEN))
        return;
    struct diagnose_request request = {.purpose = DIAGNOSE_DLOPEN_LOGS, .stage = STAGE_PLUGIN};
    file_glob(daemon->bootstrap.private_directory, DLOPEN_LOG_NAME ".*", &request.objects);
    for (size_t i = 0; i < request.objects.count; i++)
        chmod(request.objects.items[i], S_IRUSR); /* they were made with the user's umask */
    if (start_diagnosis(&state.dlopen_logs, request, &local->ranks[0]))
        loop_on_child(state.dlopen_logs.pid, on_dlopen_logs_read, daemon);
    list_clear(&request.objects);
}
