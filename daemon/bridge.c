/* Runs minirun-rdma for the daemon. */
#include "daemon/bridge.h"

#include "common/file.h"
#include "common/loop.h"
#include "common/text.h"
#include "diagnose/inquiry.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_VERBS_DO_NOT_LOAD = 2 };

static struct {
    struct list argv;
    struct capture capture;
    bool running;
    char *symptom;
    bridge_failed *failed;
    void *context;
    struct watch *deadline;
} bridge;

bool bridge_has_device(void)
{
    struct list devices = {0};
    file_glob("/sys/class/infiniband", "*", &devices);
    const bool found = devices.count > 0;
    list_clear(&devices);
    return found && RDMA_IS_BUILT;
}

pid_t bridge_pid(void)
{
    return bridge.running ? bridge.capture.pid : 0;
}

static void explain(void)
{
    const int status = bridge.capture.wait_status;
    const bool was_ours = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    char *how = spawn_describe_end(status);
    struct finding *reason =
        finding_create("rdma", "rdma-failed", "minirun-rdma", "%s%s",
                       was_ours ? "" : "minirun-rdma ", was_ours ? bridge.symptom : how);
    finding_quote(reason, buffer_text(&bridge.capture.errors));
    free(how);
    bridge.failed(bridge.context, reason,
                  !was_ours &&
                      (WIFSIGNALED(status) || WEXITSTATUS(status) == STATUS_VERBS_DO_NOT_LOAD));
}

static void on_ended(void *unused, int wait_status)
{
    (void)unused;
    bridge.running = false;
    loop_destroy(&bridge.deadline);
    capture_collect(&bridge.capture, wait_status);
    if (bridge.failed)
        explain();
}

static void start(int fd)
{
    const struct spawn spawn = {.path = bridge.argv.items[0],
                                .argv = bridge.argv.items,
                                .environment = environ,
                                .descriptors = {fd}};
    bridge.running = capture_start(&bridge.capture, spawn, NULL) == 0;
    if (bridge.running)
        loop_on_child(bridge.capture.pid, on_ended, NULL);
}

int bridge_connect(const struct orders *orders)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    list_adopt(&bridge.argv, file_beside_self("minirun-rdma"));
    list_add(&bridge.argv, "connect");
    list_format(&bridge.argv, "%u", orders->rdma_port);
    list_extend(&bridge.argv, orders->addresses.items);
    start(ends[1]);
    close(ends[1]);
    return ends[0];
}

static void on_deadline(void *unused)
{
    (void)unused;
    kill(bridge.capture.pid, SIGKILL);
}

static void await_end(double timeout, const char *symptom, bridge_failed *failed, void *context)
{
    bridge.symptom = text_copy(symptom);
    bridge.failed = failed;
    bridge.context = context;
    if (!bridge.running) {
        explain();
        return;
    }
    bridge.deadline = loop_timer(on_deadline, NULL);
    loop_start_after(bridge.deadline, timeout);
}

void bridge_explain(const char *symptom, bridge_failed *failed, void *context)
{
    await_end(0.1, symptom, failed, context);
}

void bridge_probe(double timeout, bridge_failed *finished, void *context)
{
    list_adopt(&bridge.argv, file_beside_self("minirun-rdma"));
    list_add(&bridge.argv, "probe");
    start(SPAWN_DEV_NULL);
    await_end(timeout, "the probe did not finish", finished, context);
}
