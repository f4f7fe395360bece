/* Runs minirun-rdma and finds out why it failed. It says what it is doing in lines on stdout,
 * which place a crash or a hang, and why it gives up in its last line on stderr. If it crashed or
 * did not load, an inquiry may know more. */
#include "bridge/bridge.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/loop.h"
#include "common/text.h"
#include "diagnose/inquiry.h"
#include "transport/rdma/rdma_status.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define USUAL_PATIENCE 2.5
#define KIND_CRASH "verbs-crash"

static struct {
    struct list argv;
    struct capture capture;
    bool running;
    double patience;
    double started_at;

    char *symptom;
    struct capture inquiry;
    struct watch *deadline;
    bridge_explained *explained; /* NULL unless an explanation is awaited */
    void *context;
} bridge;

struct finding *bridge_absence(void)
{
    if (!RDMA_IS_BUILT)
        return finding_create("rdma", "no-rdma", "", "minirun was built without RDMA");
    struct list devices = {0};
    file_glob(RDMA_DEVICE_DIRECTORY, "*", &devices);
    const size_t count = devices.count;
    list_clear(&devices);
    return count ? NULL : finding_create("rdma", "no-rdma", "", "there is no RDMA device");
}

/* A site that needs a long --start-timeout is slow here too, and a short one must leave time for
 * the other transports. */
double bridge_patience(const struct orders *orders)
{
    const double start_timeout = orders->start_timeout_ms / 1000.0;
    return MAX(start_timeout / 12, MIN(USUAL_PATIENCE, start_timeout / 4));
}

pid_t bridge_pid(void)
{
    return bridge.running ? bridge.capture.pid : 0;
}

bool bridge_blames_libraries(const struct finding *reason)
{
    return reason &&
           (text_equal(reason->kind, KIND_CRASH) || text_starts(reason->kind, "library-") ||
            text_starts(reason->kind, "symbol-"));
}

static bool has_crashed(void)
{
    const int status = bridge.capture.wait_status;
    return WIFSIGNALED(status) && inquiry_is_crash(spawn_exit_status(status));
}

static char *last_line(const struct buffer *text, const char *otherwise)
{
    struct list lines = {0};
    list_split(&lines, buffer_text(text), "\n");
    char *line = text_copy(lines.count ? lines.items[lines.count - 1] : otherwise);
    list_clear(&lines);
    return line;
}

/* What the bridge's own end and words say. */
static struct finding *read_reason(void)
{
    const int status = bridge.capture.wait_status;
    const int code = spawn_exit_status(status);
    char *how = spawn_describe_end(status);
    char *doing = last_line(&bridge.capture.output, "loading the verbs libraries");
    char *words = last_line(&bridge.capture.errors, "");
    struct finding *reason = NULL;
    if (bridge.capture.failure.code)
        reason = finding_create("rdma", "rdma-failed", BRIDGE_PROGRAM, "cannot run %s: %s",
                                bridge.argv.items[0], strerror(bridge.capture.failure.code));
    else if (code == STATUS_SIGNAL_BASE + SIGKILL && bridge.symptom)
        reason = finding_create("rdma", BRIDGE_GIVEN_UP, "", "%s while %s", bridge.symptom, doing);
    else if (WIFSIGNALED(status) || (code != 0 && !*words))
        reason = finding_create("rdma", has_crashed() ? KIND_CRASH : "rdma-failed", BRIDGE_PROGRAM,
                                BRIDGE_PROGRAM " %s while %s", how, doing);
    else if (code == RDMA_STATUS_PROVIDER_DID_NOT_LOAD || code == STATUS_CANNOT_LOAD)
        reason = finding_create("rdma", "library-not-loaded", "", "%s", words);
    else if (code != 0)
        reason = finding_create("rdma", "rdma-failed", "", "%s", words);
    if (reason && code != RDMA_STATUS_UNUSABLE && code != RDMA_STATUS_PROVIDER_DID_NOT_LOAD)
        finding_quote(reason, buffer_text(&bridge.capture.errors));
    free(words);
    free(doing);
    free(how);
    return reason;
}

/* The inquiry's first proof of a library at fault, or NULL. */
static struct finding *read_verdict(void)
{
    struct unpack answer = unpack_buffer(&bridge.inquiry.output);
    struct verdict verdict = verdict_unpack(&answer);
    const struct finding *proof = verdict.findings;
    while (proof && !(proof->status && bridge_blames_libraries(proof)))
        proof = proof->next;
    struct finding *reason = NULL;
    if (proof) {
        struct finding alone = *proof;
        alone.next = NULL;
        alone.stage = "rdma";
        alone.status = STATUS_OWN_FAILURE;
        reason = finding_copy(&alone);
    }
    verdict_clear(&verdict);
    return reason;
}

/* Also at the deadline: a process that is stuck in a driver does not die when it is killed. */
static void conclude(void *unused)
{
    (void)unused;
    bridge_explained *explained = bridge.explained;
    if (!explained)
        return;
    bridge.explained = NULL;
    loop_destroy(&bridge.deadline);
    if (bridge.running)
        capture_collect(&bridge.capture, W_EXITCODE(0, SIGKILL));
    struct finding *reason = read_verdict();
    explained(bridge.context, reason ? reason : read_reason());
}

static void on_inquiry_ended(void *unused, int wait_status)
{
    capture_collect(&bridge.inquiry, wait_status);
    conclude(unused);
}

static void inquire(void)
{
    struct inquiry inquiry = {.purpose = INQUIRY_FAILURE,
                              .stage = "rdma",
                              .argv = bridge.argv,
                              .wait_status = bridge.capture.wait_status,
                              .stderr_tail = buffer_text(&bridge.capture.errors)};
    const int code = spawn_exit_status(inquiry.wait_status);
    /* The loader exits with 1 over a missing symbol version. */
    const bool is_worthwhile = has_crashed() || code == STATUS_CANNOT_LOAD || code == EXIT_FAILURE;
    list_extend(&inquiry.environment, environ);
    if (is_worthwhile && inquiry_start(&bridge.inquiry, &inquiry) == 0)
        loop_on_child(bridge.inquiry.pid, on_inquiry_ended, NULL);
    else
        loop_trigger(bridge.deadline);
    list_clear(&inquiry.environment);
}

static void on_ended(void *unused, int wait_status)
{
    (void)unused;
    bridge.running = false;
    capture_collect(&bridge.capture, wait_status);
    if (bridge.explained)
        inquire();
}

void bridge_explain(const char *symptom, bridge_explained *explained, void *context)
{
    const double patience_left = bridge.started_at + bridge.patience - clock_now();
    bridge.symptom = symptom ? text_copy(symptom) : NULL;
    bridge.explained = explained;
    bridge.context = context;
    bridge.deadline = loop_timer(conclude, NULL);
    loop_start_after(bridge.deadline, MAX(patience_left, 0) + bridge.patience / 8);
    /* One that has closed its socket is exiting already, and keeps its status. */
    if (bridge.running)
        kill(bridge.capture.pid, SIGKILL);
    else
        inquire();
}

int bridge_start(const struct orders *orders, char *const *arguments)
{
    bridge.patience = bridge_patience(orders);
    bridge.started_at = clock_now();
    list_adopt(&bridge.argv, file_beside_self(BRIDGE_PROGRAM));
    list_extend(&bridge.argv, arguments);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        bridge.capture.failure.code = errno;
        return -1;
    }
    /* A crash is expected here, and must not leave a core file in the job's directory. */
    const struct spawn spawn = {.path = bridge.argv.items[0],
                                .argv = bridge.argv.items,
                                .environment = environ,
                                .descriptors = {ends[1]},
                                .limits = &(struct spawn_limit){.resource = RLIMIT_CORE},
                                .limit_count = 1};
    bridge.running = capture_start(&bridge.capture, spawn, NULL) == 0;
    if (bridge.running)
        loop_on_child(bridge.capture.pid, on_ended, NULL);
    close(ends[1]);
    return ends[0];
}
