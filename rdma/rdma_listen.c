/* The launcher's part in RDMA. minirun-rdma listens for the nodes, and joins each of their
 * connections to a Unix socket that leads to the launcher's listener. */
#include "rdma/rdma_listen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/file.h"
#include "common/loop.h"
#include "common/text.h"
#include "protocol/timeouts.h"
#include "rdma/rdma_client.h"

static struct {
    const struct rdma_listen_handlers *handlers;
    void *context;
    struct listener *listener;
    double timeout;
    uint32_t port;
    int unix_socket;
    int control; /* minirun-rdma says its port here, and ends when we do */
    struct watch *readable;
    struct watch *deadline;
} rdma = {.unix_socket = -1, .control = -1};

static void fail(void *unused, struct finding *reason)
{
    (void)unused;
    if (!reason)
        reason = finding_create(STAGE_RDMA, FINDING_RDMA_FAILED, "", RDMA_PROGRAM " ended unasked");
    text_replace(&reason->message, text_format("on the launch host, %s", reason->message));
    if (rdma.port != 0) {
        rdma.handlers->lost(rdma.context, reason);
        return;
    }
    file_close(&rdma.unix_socket);
    rdma.handlers->started(rdma.context, 0, reason);
}

static void stop_watching(void)
{
    loop_destroy(&rdma.readable);
    loop_destroy(&rdma.deadline);
}

static void give_up(const char *symptom)
{
    stop_watching();
    rdma_client_explain(symptom, fail, NULL);
    file_close(&rdma.control);
}

static void on_deadline(void *unused)
{
    (void)unused;
    char *symptom = text_format("no answer in %g s", rdma.timeout);
    give_up(symptom);
    free(symptom);
}

static void on_readable(void *unused)
{
    (void)unused;
    char line[16] = "";
    if (read(rdma.control, line, sizeof line - 1) <= 0 ||
        !text_to_number(text_trim(line), UINT16_MAX, &rdma.port)) {
        give_up(NULL);
        return;
    }
    loop_destroy(&rdma.deadline);
    listener_add_socket(rdma.listener, rdma.unix_socket, TRANSPORT_RDMA);
    rdma.handlers->started(rdma.context, rdma.port, NULL);
}

/* The kernel picks an abstract name, so there is no file to remove. */
int rdma_listen_open_socket(struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    socklen_t size = sizeof *address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        (bind(fd, (struct sockaddr *)address, sizeof address->sun_family) < 0 ||
         listen(fd, SOMAXCONN) < 0 || getsockname(fd, (struct sockaddr *)address, &size) < 0))
        file_close(&fd);
    return fd;
}

void rdma_listen_start(const struct bootstrap *bootstrap, uint32_t node_count,
                       struct listener *listener, const struct rdma_listen_handlers *handlers,
                       void *context)
{
    rdma.handlers = handlers;
    rdma.context = context;
    rdma.listener = listener;
    rdma.timeout = rdma_client_timeout(bootstrap);
    struct sockaddr_un address;
    struct finding *failure = rdma_client_absence();
    if (!failure && (rdma.unix_socket = rdma_listen_open_socket(&address)) < 0)
        failure = finding_create(STAGE_RDMA, FINDING_RDMA_FAILED, "", "no Unix socket: %s",
                                 strerror(errno));
    if (failure) {
        fail(NULL, failure);
        return;
    }
    char *connections = text_format("%u", node_count);
    char *timeout = text_format("%u", bootstrap->node_timeout_ms);
    rdma.control = rdma_client_start(
        bootstrap, (char *[]){"listen", address.sun_path + 1, connections, timeout, NULL});
    free(timeout);
    free(connections);
    rdma.readable = loop_on_readable(rdma.control, on_readable, NULL);
    rdma.deadline = loop_timer(on_deadline, NULL);
    loop_start_after(rdma.deadline, rdma.timeout);
}

void rdma_listen_stop(void)
{
    const pid_t pid = rdma_client_pid();
    stop_watching();
    if (pid == 0 || rdma.control < 0)
        return;
    /* It first passes on what the links still hold. */
    shutdown(rdma.control, SHUT_WR);
    struct pollfd ended = {.fd = rdma.control};
    const bool has_ended = TEMP_FAILURE_RETRY(poll(&ended, 1, (int)(RDMA_EXIT_TIMEOUT * 1000))) > 0;
    kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, has_ended ? 0 : WNOHANG));
    file_close(&rdma.control);
}
