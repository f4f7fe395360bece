/* Connects a daemon to the launcher by RDMA, or only tests the verbs libraries. */
#include "rdma/rdma_dial.h"

#include "common/file.h"
#include "common/loop.h"
#include "common/text.h"
#include "rdma/rdma_client.h"
#include "transport/dial.h"

#include <stdlib.h>

static struct {
    const struct bootstrap *bootstrap;
    rdma_dial_finished *finished;
    void *context;
    int probe_fd;
    struct watch *probe_ended;
    struct watch *probe_deadline;
} state;

static void give_up(struct finding *failure, struct finding *broken_verbs)
{
    state.finished(state.context, &(struct rdma_dial_result){
                                      .fd = -1, .failure = failure, .broken_verbs = broken_verbs});
}

static void on_dial_explained(void *unused, struct finding *reason)
{
    (void)unused;
    if (!reason)
        reason = finding_create(STAGE_RDMA, FINDING_CANNOT_CALL_BACK, "",
                                "the launch host closed the RDMA connection");
    give_up(reason, rdma_client_blames_libraries(reason) ? finding_copy(reason) : NULL);
}

static void on_dialled(void *unused, const struct dial_result *result)
{
    (void)unused;
    if (result->fd < 0)
        rdma_client_explain(result->reason, on_dial_explained, NULL);
    else
        state.finished(state.context,
                       &(struct rdma_dial_result){.fd = result->fd, .keys = result->keys});
}

static void start_dial(double timeout)
{
    struct list arguments = {0};
    list_add(&arguments, "connect");
    list_format(&arguments, "%u", state.bootstrap->rdma_port);
    list_format(&arguments, "%u", state.bootstrap->node_timeout_ms);
    list_extend(&arguments, state.bootstrap->addresses.items);
    const int fd = rdma_client_start(state.bootstrap, arguments.items);
    list_clear(&arguments);
    dial_on_stream(state.bootstrap, fd, timeout, on_dialled, NULL);
}

/* The link does not need verbs, so report only what would crash or hang the ranks. */
static void on_probe_explained(void *unused, struct finding *reason)
{
    (void)unused;
    const bool harms_ranks =
        rdma_client_blames_libraries(reason) || (reason && reason->kind == FINDING_RDMA_NO_ANSWER);
    if (!harms_ranks)
        finding_destroy(reason);
    give_up(NULL, harms_ranks ? reason : NULL);
}

static void end_probe(void *unused)
{
    (void)unused;
    loop_destroy(&state.probe_ended);
    loop_destroy(&state.probe_deadline);
    file_close(&state.probe_fd);
    char *symptom = text_format("no answer in %g s", rdma_client_timeout(state.bootstrap));
    rdma_client_explain(symptom, on_probe_explained, NULL);
    free(symptom);
}

static void start_probe(void)
{
    state.probe_fd = rdma_client_start(state.bootstrap, (char *[]){"probe", NULL});
    state.probe_ended = loop_on_readable(state.probe_fd, end_probe, NULL);
    state.probe_deadline = loop_timer(end_probe, NULL);
    loop_start_after(state.probe_deadline, rdma_client_timeout(state.bootstrap));
}

void rdma_dial(const struct bootstrap *bootstrap, double timeout, rdma_dial_finished *finished,
               void *context)
{
    state.bootstrap = bootstrap;
    state.finished = finished;
    state.context = context;
    struct finding *absence = rdma_client_absence();
    if (absence && bootstrap->transports == 1U << TRANSPORT_RDMA)
        give_up(finding_copy(absence), NULL);
    else if (!absence && (bootstrap->transports & 1U << TRANSPORT_RDMA))
        start_dial(timeout);
    else if (!absence && (bootstrap->flags & BOOTSTRAP_PROBE_VERBS))
        start_probe();
    else
        give_up(NULL, NULL);
    finding_destroy(absence);
}
