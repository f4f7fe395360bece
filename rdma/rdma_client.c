/* Runs minirun-rdma and finds out why it failed. It says what it is doing in lines on stdout,
 * which place a crash or a hang, and why it gives up in its last line on stderr. If it crashed or
 * did not load, a diagnosis may know more. */
#include "rdma/rdma_client.h"

#include "common/child.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/loop.h"
#include "common/text.h"
#include "diagnose/diagnose_request.h"
#include "diagnose/evidence.h"
#include "protocol/timeouts.h"
#include "rdma/rdma_status.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROVIDER "provider"

enum { KEPT_OUTPUT = 64 * 1024 };

static struct {
    struct list argv;
    struct child *child; /* NULL unless it runs */
    int start_error;     /* an errno */
    int wait_status;
    struct buffer output;
    struct buffer errors;
    double timeout;
    double started_at;

    char *symptom;
    struct capture request;
    struct watch *deadline;
    rdma_client_explained *explained; /* NULL unless an explanation is awaited */
    void *context;
} client;

struct finding *rdma_client_absence(void)
{
    if (!RDMA_IS_BUILT)
        return finding_create(STAGE_RDMA, FINDING_NO_RDMA, "", "minirun was built without RDMA");
    struct list devices = {0};
    file_glob(RDMA_DEVICE_DIRECTORY, "*", &devices);
    const size_t count = devices.count;
    list_clear(&devices);
    return count ? NULL
                 : finding_create(STAGE_RDMA, FINDING_NO_RDMA, "", "there is no RDMA device");
}

/* A site that needs a long --start-timeout is slow here too, and a short one must leave time for
 * the other transports. */
double rdma_client_timeout(const struct bootstrap *bootstrap)
{
    const double start_timeout = bootstrap->start_timeout_ms / 1000.0;
    return MAX(start_timeout / 12, MIN(RDMA_TIMEOUT, start_timeout / 4));
}

pid_t rdma_client_pid(void)
{
    return client.child ? child_pid(client.child) : 0;
}

bool rdma_client_blames_libraries(const struct finding *reason)
{
    if (!reason || !finding_kind_has(reason->kind, KIND_LIBRARY_FAULT))
        return false;
    /* MPI libraries work without librdmacm, and outlive a provider that libibverbs only warns of.
     */
    return !text_matches(reason->subject, "librdmacm* rdma_* " PROVIDER);
}

static bool has_crashed(void)
{
    const int status = client.wait_status;
    return WIFSIGNALED(status) && evidence_is_crash(spawn_exit_status(status));
}

static char *last_line(const struct buffer *text, const char *otherwise)
{
    struct list lines = {0};
    list_split(&lines, buffer_text(text), "\n");
    char *line = text_copy(lines.count ? lines.items[lines.count - 1] : otherwise);
    list_clear(&lines);
    return line;
}

/* What its own end and output say. */
static struct finding *read_reason(void)
{
    const int status = client.wait_status;
    const int code = spawn_exit_status(status);
    char *how = spawn_describe_end(status);
    char *doing = last_line(&client.output, "loading the verbs libraries");
    char *words = last_line(&client.errors, "");
    struct finding *reason = NULL;
    if (client.start_error)
        reason = finding_create(STAGE_RDMA, FINDING_RDMA_FAILED, RDMA_PROGRAM, "cannot run %s: %s",
                                client.argv.items[0], strerror(client.start_error));
    else if (code == STATUS_SIGNAL_BASE + SIGKILL && client.symptom)
        reason = finding_create(STAGE_RDMA, FINDING_RDMA_NO_ANSWER, "", "%s while %s",
                                client.symptom, doing);
    else if (WIFSIGNALED(status) || (code != 0 && !*words))
        reason =
            finding_create(STAGE_RDMA, has_crashed() ? FINDING_VERBS_CRASH : FINDING_RDMA_FAILED,
                           RDMA_PROGRAM, RDMA_PROGRAM " %s while %s", how, doing);
    else if (code == RDMA_STATUS_PROVIDER_DID_NOT_LOAD || code == STATUS_CANNOT_LOAD)
        reason = finding_create(STAGE_RDMA, FINDING_LIBRARY_NOT_LOADED,
                                code == STATUS_CANNOT_LOAD ? "" : PROVIDER, "%s", words);
    else if (code != 0)
        reason = finding_create(STAGE_RDMA, FINDING_RDMA_FAILED, "", "%s", words);
    if (reason && code == RDMA_STATUS_NO_FABRIC)
        finding_detail(reason, DETAIL_IS_USUAL, "%s", "");
    else if (reason && code != RDMA_STATUS_UNUSABLE && code != RDMA_STATUS_PROVIDER_DID_NOT_LOAD)
        finding_quote(reason, buffer_text(&client.errors));
    free(words);
    free(doing);
    free(how);
    return reason;
}

/* The diagnosis's first proof of a library at fault, or NULL. */
static struct finding *read_diagnosis(void)
{
    struct unpack answer = unpack_buffer(&client.request.output);
    struct diagnosis diagnosis = diagnosis_unpack(&answer);
    const struct finding *proof = diagnosis.findings;
    while (proof && !(proof->status && rdma_client_blames_libraries(proof)))
        proof = proof->next;
    if (!proof)
        proof = finding_first_failure(diagnosis.findings);
    struct finding *reason = NULL;
    if (proof && finding_kind_has(proof->kind, KIND_LIBRARY_FAULT)) {
        reason = finding_copy_one(proof);
        reason->stage = STAGE_RDMA;
        reason->status = STATUS_OWN_FAILURE;
    }
    diagnosis_clear(&diagnosis);
    return reason;
}

/* Also at the deadline: a process that is stuck in a driver does not die when it is killed. */
static void conclude(void *unused)
{
    (void)unused;
    rdma_client_explained *explained = client.explained;
    if (!explained)
        return;
    client.explained = NULL;
    loop_destroy(&client.deadline);
    if (client.child)
        client.wait_status = W_EXITCODE(0, SIGKILL);
    struct finding *reason = read_diagnosis();
    explained(client.context, reason ? reason : read_reason());
}

static void on_diagnosed(void *unused, int wait_status)
{
    capture_collect(&client.request, wait_status);
    conclude(unused);
}

static void diagnose(void)
{
    struct diagnose_request request = {.purpose = DIAGNOSE_FAILURE,
                                       .stage = STAGE_RDMA,
                                       .argv = client.argv,
                                       .wait_status = client.wait_status,
                                       .stderr_tail = buffer_text(&client.errors)};
    const int code = spawn_exit_status(request.wait_status);
    /* The loader exits with 1 over a missing symbol version. */
    const bool is_worthwhile = has_crashed() || code == STATUS_CANNOT_LOAD || code == EXIT_FAILURE;
    list_extend(&request.environment, environ);
    if (is_worthwhile && diagnose_request_start(&client.request, &request) == 0)
        loop_on_child(client.request.pid, on_diagnosed, NULL);
    else
        loop_trigger(client.deadline);
    list_clear(&request.environment);
}

static void on_printed(void *unused, int stream, const char *bytes, size_t length)
{
    (void)unused;
    buffer_add_tail(stream == STDOUT_FILENO ? &client.output : &client.errors, bytes, length,
                    KEPT_OUTPUT);
}

static void on_ended(void *unused, int wait_status)
{
    (void)unused;
    client.child = NULL;
    client.wait_status = wait_status;
    if (client.explained)
        diagnose();
}

void rdma_client_explain(const char *symptom, rdma_client_explained *explained, void *context)
{
    const double timeout_left = client.started_at + client.timeout - clock_now();
    client.symptom = symptom ? text_copy(symptom) : NULL;
    client.explained = explained;
    client.context = context;
    client.deadline = loop_timer(conclude, NULL);
    loop_start_after(client.deadline, MAX(timeout_left, 0) + client.timeout / 8);
    /* One that has closed its socket is exiting already, and keeps its status. */
    if (client.child)
        kill(child_pid(client.child), SIGKILL);
    else
        diagnose();
}

int rdma_client_start(const struct bootstrap *bootstrap, char *const *arguments)
{
    client.timeout = rdma_client_timeout(bootstrap);
    client.started_at = clock_now();
    list_adopt(&client.argv, file_beside_self(RDMA_PROGRAM));
    list_extend(&client.argv, arguments);

    /* A crash is expected here, and must not leave a core file in the job's directory. */
    const struct spawn spawn = {.path = client.argv.items[0],
                                .argv = client.argv.items,
                                .environment = environ,

                                .limits = &(struct spawn_limit){.resource = RLIMIT_CORE},
                                .limit_count = 1};
    static const struct child_handlers handlers = {.printed = on_printed, .ended = on_ended};
    client.child = child_start(spawn, CHILD_SOCKET_ON_STDIN, &handlers, NULL);
    if (client.child)
        return child_take_input(client.child);

    client.start_error = errno;
    client.wait_status = W_EXITCODE(STATUS_CANNOT_EXECUTE, 0);
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    file_close(&ends[1]);
    return ends[0];
}
