/* The launcher's end of the bridge. minirun-rdma listens for the nodes, and joins each of their
 * connections to a Unix socket that leads to the door. */
#include "launcher/verbs.h"

#include "bridge/bridge.h"
#include "common/file.h"
#include "common/text.h"
#include "transport/door.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CLOSING_TIME_MS = 1500 };

static struct {
    void (*finished)(struct job *job);
    int entrance; /* the Unix socket */
    int control;  /* the bridge says its port here, and ends when we do */
    struct watch *readable;
    struct watch *deadline;
} listener = {.entrance = -1, .control = -1};

static struct finding *on_launch_host(struct finding *reason)
{
    text_replace(&reason->message, text_format("on the launch host, %s", reason->message));
    return reason;
}

/* Takes over `reason`, which is NULL if it is not worth a word. */
static void do_without(struct job *job, struct finding *reason)
{
    job->orders.transports &= ~(1U << TRANSPORT_RDMA);
    file_close(&listener.entrance);
    if (reason && job->options.transport == LINK_RDMA) {
        text_replace(&reason->message, text_format("cannot use RDMA: %s", reason->message));
        job_note(job, NULL, reason);
    } else {
        for (uint32_t i = 0; i < job->node_count; i++)
            if (!job->nodes[i].host->is_local)
                finding_append(&job->nodes[i].fallbacks, finding_copy(reason));
        finding_destroy(reason);
    }
    listener.finished(job);
}

/* The nodes that the bridge served are lost with it, and that is what ends the job. */
static void on_explained(void *context, struct finding *reason)
{
    struct job *job = context;
    if (!reason)
        reason = finding_create("rdma", "rdma-failed", "", BRIDGE_PROGRAM " ended unasked");
    if (job->orders.rdma_port == 0)
        do_without(job, on_launch_host(reason));
    else
        job_note(job, NULL, finding_as_warning(on_launch_host(reason)));
}

static void stop_watching(void)
{
    loop_destroy(&listener.readable);
    loop_destroy(&listener.deadline);
}

static void give_up(struct job *job, const char *symptom)
{
    stop_watching();
    bridge_explain(symptom, on_explained, job);
    file_close(&listener.control);
}

static void on_deadline(void *context)
{
    struct job *job = context;
    char *symptom = text_format("no answer in %g s", bridge_patience(&job->orders));
    give_up(job, symptom);
    free(symptom);
}

static void on_readable(void *context)
{
    struct job *job = context;
    char line[16] = "";
    if (read(listener.control, line, sizeof line - 1) <= 0 ||
        !text_to_number(text_trim(line), UINT16_MAX, &job->orders.rdma_port)) {
        give_up(job, NULL);
        return;
    }
    loop_destroy(&listener.deadline);
    door_listen(job->door, listener.entrance, TRANSPORT_RDMA);
    listener.finished(job);
}

/* The kernel picks an abstract name, so there is no file to remove. */
static int open_entrance(struct sockaddr_un *address)
{
    socklen_t size = sizeof *address;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    listener.entrance = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener.entrance < 0 ||
        bind(listener.entrance, (struct sockaddr *)address, sizeof address->sun_family) < 0 ||
        listen(listener.entrance, SOMAXCONN) < 0)
        return -1;
    return getsockname(listener.entrance, (struct sockaddr *)address, &size);
}

static void start_bridge(struct job *job, char *entrance_name)
{
    char *connections = text_format("%u", job->node_count);
    listener.control =
        bridge_start(&job->orders, (char *[]){"listen", entrance_name, connections, NULL});
    free(connections);
    listener.readable = loop_on_readable(listener.control, on_readable, job);
    listener.deadline = loop_timer(on_deadline, job);
    loop_start_after(listener.deadline, bridge_patience(&job->orders));
}

void verbs_listen(struct job *job, void (*finished)(struct job *job))
{
    listener.finished = finished;
    struct sockaddr_un address;
    struct finding *absence = bridge_absence();
    if (absence && job->options.transport == LINK_RDMA) {
        do_without(job, on_launch_host(absence));
    } else if (absence) {
        finding_destroy(absence);
        do_without(job, NULL);
    } else if (open_entrance(&address) < 0) {
        do_without(job, on_launch_host(finding_create("rdma", "rdma-failed", "",
                                                      "no Unix socket: %s", strerror(errno))));
    } else {
        start_bridge(job, address.sun_path + 1);
    }
}

void verbs_close(void)
{
    const pid_t pid = bridge_pid();
    stop_watching();
    if (pid == 0 || listener.control < 0)
        return;
    /* It first passes on what the links still hold. */
    shutdown(listener.control, SHUT_WR);
    struct pollfd ended = {.fd = listener.control};
    const bool has_ended = TEMP_FAILURE_RETRY(poll(&ended, 1, CLOSING_TIME_MS)) > 0;
    kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, has_ended ? 0 : WNOHANG));
    file_close(&listener.control);
}
