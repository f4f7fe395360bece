/* How daemons find the launcher. transport/listener.c does the handshakes, and asks here for each
 * node's token. */
#include "launcher/admission.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/text.h"
#include "launcher/inbox.h"
#include "launcher/state/node.h"
#include "rdma/rdma_listen.h"
#include "transport/address.h"

enum { ONLY_STDIO = 1U << TRANSPORT_STDIO };

static struct {
    struct job *job;
    struct key_pair keys;
    struct finding *no_port; /* why TCP is not offered, if it should have been */
    loop_callback *done;
    void *context;
} admission;

static const uint8_t *find_token(void *context, uint32_t id)
{
    const struct job *job = context;
    const struct node *node = id < job->node_count ? &job->nodes[id] : NULL;
    return node && (node->state == NODE_STARTING || node->state == NODE_KEEPER_UP) ? node->token
                                                                                   : NULL;
}

static void admit(void *context, uint32_t id, enum transport transport, int fd,
                  const struct link_keys *keys)
{
    static const struct link_handlers handlers = {inbox_receive, node_on_link_silent,
                                                  node_on_link_lost};
    struct job *job = context;
    if (admission.no_port && transport == TRANSPORT_STDIO && !job->nodes[id].starter->is_local)
        node_add_fallbacks(&job->nodes[id], finding_copy(admission.no_port));
    node_link(&job->nodes[id], transport, fd, keys, &handlers);
}

/* A keeper that has no stderr to report on, and connects instead. */
struct keeper_call {
    struct node *node;
    int fd;
    struct watch *readable;
};

static void on_keeper_call_readable(void *context)
{
    struct keeper_call *call = context;
    char bytes[4096];
    const ssize_t got = read(call->fd, bytes, sizeof bytes);
    if (got > 0) {
        node_hear(call->node, bytes, (size_t)got);
    } else if (got == 0 || errno != EAGAIN) {
        node_end_keeper_call(call->node);
        loop_destroy(&call->readable);
        close(call->fd);
        free(call);
    }
}

static bool admit_keeper(void *context, uint32_t id, const uint8_t *token, int fd)
{
    struct job *job = context;
    if (id >= job->node_count || !node_begin_keeper_call(&job->nodes[id], token))
        return false;
    if (write(fd, "+", 1) != 1) {
        node_end_keeper_call(&job->nodes[id]);
        return false;
    }
    struct keeper_call *call = memory_new(1, sizeof *call);
    *call = (struct keeper_call){&job->nodes[id], fd,
                                 loop_on_readable(fd, on_keeper_call_readable, call)};
    return true;
}

static uint32_t choose_transports(const struct job *job)
{
    static const uint32_t allowed[] = {[LINK_AUTO] = (1U << TRANSPORT_COUNT) - 1,
                                       [LINK_RDMA] = 1U << TRANSPORT_RDMA,
                                       [LINK_TCP] = 1U << TRANSPORT_TCP,
                                       [LINK_SSH] = ONLY_STDIO};
    bool all_local = true;
    for (uint32_t i = 0; i < job->node_count; i++)
        all_local &= job->nodes[i].starter->is_local;
    return all_local && job->options.transport == LINK_AUTO ? ONLY_STDIO
                                                            : allowed[job->options.transport];
}

static struct bootstrap write_bootstrap(const struct job *job)
{
    const struct options *options = &job->options;
    const mode_t mask = umask(0);
    umask(mask);
    return (struct bootstrap){
        .flags = (job->plan.needs_topologies ? BOOTSTRAP_REPORT_TOPOLOGY : 0) |
                 (job->parts.trace ? BOOTSTRAP_TRACE : 0) |
                 (options->ship ? BOOTSTRAP_ANY_DIRECTORY : 0) |
                 (options->gpus_per_rank ? BOOTSTRAP_REPORT_GPUS : 0) |
                 (options->starts_quickly ? BOOTSTRAP_REPORT_DEVICES : 0) |
                 (options->trace_file ? BOOTSTRAP_TIMELINE : 0) |
                 (options->traced_wires & WIRE_PMI ? BOOTSTRAP_TRACE_PMI : 0) |
                 (options->reports_usage ? BOOTSTRAP_REPORT_USAGE : 0) |
                 (options->never_steer ? 0 : BOOTSTRAP_PROBE_VERBS),
        .transports = choose_transports(job),
        .start_timeout_ms = (uint32_t)(options->start_timeout * 1000),
        .node_timeout_ms = (uint32_t)(options->node_timeout * 1000),
        .traced_rank = options->traced_rank,
        .kill_after_ms = (uint32_t)(options->kill_after * 1000),
        .directory = options->apps[0].directory,
        .umask = mask,
        .environment = job->forwarding.variables,
        .defaults = job->forwarding.defaults,
        .unwanted = job->forwarding.unwanted,
        .personal = job->forwarding.personal,
        .daemon_environment = job->forwarding.daemon_variables,
    };
}

static bool can_do_without_tcp(const struct job *job)
{
    bool can = job->options.transport == LINK_AUTO;
    for (uint32_t i = 0; i < job->node_count; i++)
        can &= job->nodes[i].starter->offers_stdio;
    return can;
}

/* Even for RDMA links: a keeper under PBS has no other way to bring its report. */
static int listen_by_tcp(const struct job *job, struct listener *listener,
                         struct bootstrap *bootstrap, struct error *error)
{
    const struct options *options = &job->options;
    handshake_create_keys(&admission.keys);
    memcpy(bootstrap->ticket.launcher_key, admission.keys.public_key, KEY_SIZE);
    bootstrap->good_addresses =
        (uint32_t)address_list_own(options->interfaces, &bootstrap->addresses);
    if (options->interfaces && bootstrap->addresses.count == 0)
        return error_set(error, "--iface %s: this host has no such interface with an address",
                         options->interfaces);
    const int fd =
        address_listen(options->first_port, options->last_port, &bootstrap->tcp_port, error);
    if (fd >= 0) {
        listener_add_socket(listener, fd, TRANSPORT_TCP);
        return 0;
    }
    if (!can_do_without_tcp(job))
        return -1;
    bootstrap->transports &= ~(1U << TRANSPORT_TCP);
    admission.no_port =
        finding_create(STAGE_TCP, FINDING_CANNOT_CALL_BACK, "", "the launch host %s", error->text);
    return 0;
}

int admission_open(struct job *job, struct error *error)
{
    static const struct listener_handlers handlers = {find_token, admit, admit_keeper};
    admission.job = job;
    struct listener *listener = listener_create(&admission.keys, job->node_count, &handlers, job);
    struct bootstrap bootstrap = write_bootstrap(job);
    const int result =
        bootstrap.transports == ONLY_STDIO ? 0 : listen_by_tcp(job, listener, &bootstrap, error);
    job_set_bootstrap(job, listener, bootstrap);
    return result;
}

static void do_without_rdma(struct job *job, struct finding *reason)
{
    if (job->options.transport == LINK_RDMA) {
        text_replace(&reason->message, text_format("cannot use RDMA: %s", reason->message));
        job_note(job, NULL, reason);
        return;
    }
    /* A launch host with no device is normal, and not worth a word. */
    for (uint32_t i = 0; i < job->node_count && reason->kind != FINDING_NO_RDMA; i++)
        if (!job->nodes[i].host->is_local)
            node_add_fallbacks(&job->nodes[i], finding_copy(reason));
    finding_destroy(reason);
}

static void on_rdma_started(void *context, uint32_t port, struct finding *failure)
{
    struct job *job = context;
    struct bootstrap bootstrap = job->bootstrap;
    bootstrap.rdma_port = port;
    if (failure) {
        bootstrap.transports &= ~(1U << TRANSPORT_RDMA);
        do_without_rdma(job, failure);
    }
    job_set_bootstrap(job, job->listener, bootstrap);
    admission.done(admission.context);
}

/* The nodes that it served are lost with it, and that is what ends the job. */
static void on_rdma_lost(void *job, struct finding *reason)
{
    job_note(job, NULL, finding_as_warning(reason));
}

void admission_add_rdma(loop_callback *done, void *context)
{
    static const struct rdma_listen_handlers handlers = {on_rdma_started, on_rdma_lost};
    struct job *job = admission.job;
    admission.done = done;
    admission.context = context;
    if (job->bootstrap.transports & 1U << TRANSPORT_RDMA)
        rdma_listen_start(&job->bootstrap, job->node_count, job->listener, &handlers, job);
    else
        done(context);
}

void admission_close(void)
{
    rdma_listen_stop();
}
