/* How daemons find the launcher. */
#include "launcher/reception.h"

#include "common/file.h"
#include "common/memory.h"
#include "launcher/starter/starter.h"
#include "launcher/trace.h"
#include "transport/address.h"
#include "transport/door.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ONLY_STDIO = 1U << TRANSPORT_STDIO };

static const uint8_t *find_token(void *context, uint32_t id)
{
    const struct job *job = context;
    const struct node *node = id < job->node_count ? &job->nodes[id] : NULL;
    return node && (node->state == NODE_STARTING || node->state == NODE_KEPT) ? node->token : NULL;
}

static void admit(void *context, uint32_t id, enum transport transport, int fd,
                  const struct link_keys *keys)
{
    struct job *job = context;
    node_admit(&job->nodes[id], transport, fd, keys);
}

/* A keeper that has no stderr to speak on, and calls instead. */
struct caller {
    struct node *node;
    int fd;
    struct watch *readable;
};

static void on_caller_speaks(void *context)
{
    struct caller *caller = context;
    char bytes[4096];
    const ssize_t got = read(caller->fd, bytes, sizeof bytes);
    if (got > 0) {
        node_hear(caller->node, bytes, (size_t)got);
    } else if (got == 0 || errno != EAGAIN) {
        caller->node->job->keepers_alive--;
        job_advance(caller->node->job);
        loop_destroy(&caller->readable);
        close(caller->fd);
        free(caller);
    }
}

static bool admit_keeper(void *context, uint32_t id, const uint8_t *token, int fd)
{
    struct job *job = context;
    struct node *node = id < job->node_count ? &job->nodes[id] : NULL;
    if (!node || sodium_memcmp(token, node->report_token, KEY_SIZE) != 0 || write(fd, "+", 1) != 1)
        return false;
    randombytes_buf(node->report_token, KEY_SIZE); /* it is good for one call */
    struct caller *caller = memory_new(1, sizeof *caller);
    *caller = (struct caller){node, fd, loop_on_readable(fd, on_caller_speaks, caller)};
    job->keepers_alive++;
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
        all_local &= job->nodes[i].starter == &starter_local;
    return all_local && job->options.transport == LINK_AUTO ? ONLY_STDIO
                                                            : allowed[job->options.transport];
}

static void write_orders(struct job *job)
{
    const struct options *options = &job->options;
    const mode_t mask = umask(0);
    umask(mask);
    job->orders = (struct orders){
        .flags = (job->plan.needs_shapes ? ORDER_REPORT_SHAPE : 0) |
                 (trace_is_on() ? ORDER_TRACE : 0) | (options->ship ? ORDER_ANY_DIRECTORY : 0) |
                 (options->never_steer ? 0 : ORDER_PROBE_VERBS),
        .transports = choose_transports(job),
        .start_timeout_ms = (uint32_t)(options->start_timeout * 1000),
        .node_timeout_ms = (uint32_t)(options->node_timeout * 1000),
        .directory = options->sections[0].directory,
        .umask = mask,
        .environment = job->forwarding.variables,
        .unwanted = job->forwarding.unwanted,
        .daemon_environment = job->forwarding.daemon_variables,
    };
}

int reception_open(struct job *job, struct error *error)
{
    static const struct door_handlers handlers = {find_token, admit, admit_keeper};
    const struct options *options = &job->options;
    job->door = door_create(&job->keys, job->node_count, &handlers, job);
    write_orders(job);
    if (job->orders.transports == ONLY_STDIO)
        return 0;
    handshake_create_keys(&job->keys);
    memcpy(job->orders.ticket.launcher_key, job->keys.public_key, KEY_SIZE);
    address_list_own(options->interfaces, &job->orders.addresses);
    if (options->interfaces && job->orders.addresses.count == 0)
        return error_set(error, "--iface %s: this host has no such interface with an address",
                         options->interfaces);
    /* Even for RDMA links: a keeper under PBS has no other way to bring bad news. */
    const int fd =
        address_listen(options->first_port, options->last_port, &job->orders.tcp_port, error);
    if (fd < 0)
        return -1;
    door_listen(job->door, fd, TRANSPORT_TCP);
    return 0;
}

struct orders node_orders(const struct node *node)
{
    static char *loopback[] = {"127.0.0.1", NULL};
    struct orders orders = node->job->orders;
    orders.node = node->id;
    memcpy(orders.ticket.token, node->token, KEY_SIZE);
    memcpy(orders.report_token, node->report_token, KEY_SIZE);
    if (node->starter->offers_stdio)
        orders.flags |= ORDER_STDIO_IS_OURS;
    else
        orders.transports &= ~(uint32_t)ONLY_STDIO;
    if (node->starter == &starter_local && node->job->options.transport == LINK_AUTO)
        orders.transports = ONLY_STDIO;
    if (node->starter == &starter_local && node->job->options.transport == LINK_TCP)
        orders.addresses = (struct list){loopback, 1};
    return orders;
}
