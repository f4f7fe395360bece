/* The daemon only raises a suspicion. The launcher knows all nodes' addresses, so it decides
 * whether to probe, and whether to say anything. */
#include "daemon/network_host.h"

#include "common/memory.h"
#include "common/text.h"
#include "network/interfaces.h"
#include "network/mpi_interface.h"
#include "network/open_mpi_error.h"
#include "network/peer_listen.h"
#include "network/probe.h"
#include "network/stalls.h"
#include "protocol/timeouts.h"
#include "rdma/rdma_client.h"

#include <stdlib.h>

static struct {
    struct watch *timer;
    struct stalls stalls;
    bool has_mpi_error;
    struct symptom mpi_error; /* the first of any rank */
} watch;

static void find_mpi_error(struct rank *rank, void *unused)
{
    (void)unused;
    struct symptom symptom = {.id = daemon_rank_id(rank)};
    if (!watch.has_mpi_error && open_mpi_error_find(buffer_text(&rank->stderr_tail), &symptom)) {
        watch.has_mpi_error = true;
        watch.mpi_error = symptom;
    }
}

/* Returns whether there is something new. */
static bool look(struct daemon *daemon)
{
    const bool had_mpi_error = watch.has_mpi_error;
    daemon_for_each_rank(daemon, find_mpi_error, NULL);
    return stalls_look(&watch.stalls) || watch.has_mpi_error != had_mpi_error;
}

static void on_timer(void *context)
{
    struct daemon *daemon = context;
    if (daemon->running_ranks > 0 && look(daemon))
        link_send(daemon->link, MESSAGE_SUSPICION, NO_BODY);
    loop_start_after(watch.timer, SOCKET_LOOK_INTERVAL);
}

struct finding *network_host_prepare(const struct local_world *local)
{
    if (!watch.timer && local->world.node_names.count > 1) {
        watch.timer = loop_timer(on_timer, local->daemon);
        loop_start_after(watch.timer, SOCKET_LOOK_INTERVAL);
    }
    const char *name = local->start.mpi_interface;
    return *name ? mpi_interface_check(name) : NULL;
}

void network_host_add_variables(const struct local_world *local, const struct list *environment,
                                struct list *variables)
{
    if (!*local->start.mpi_interface)
        return;
    struct list ports = {0};
    interfaces_list_rdma_ports(&ports);
    mpi_interface_add_variables(local->start.mpi_interface, &ports, environment, variables);
    list_clear(&ports);
}

/* One for each address is enough, and the oldest says most. */
static void add_symptom(struct node_network *network, const struct symptom *symptom)
{
    uint32_t i = 0;
    while (i < network->symptom_count &&
           !text_equal(network->symptoms[i].address, symptom->address))
        i++;
    if (i == network->symptom_count && i < MOST_SYMPTOMS)
        network->symptoms[network->symptom_count++] = *symptom;
    else if (i < network->symptom_count && symptom->seconds > network->symptoms[i].seconds)
        network->symptoms[i] = *symptom;
}

static void add_stalls(struct rank *rank, void *network)
{
    for (size_t i = 0; i < watch.stalls.count && rank->state == RANK_RUNNING; i++) {
        struct symptom symptom = watch.stalls.each[i].socket.symptom;
        symptom.id = daemon_rank_id(rank);
        if (watch.stalls.each[i].child == rank->pid)
            add_symptom(network, &symptom);
    }
}

void network_host_describe(struct daemon *daemon, struct message *message)
{
    struct node_network network = {0};
    interfaces_describe(link_descriptor(daemon->link), &network);
    if (watch.timer) {
        look(daemon);
        stalls_find_children(&watch.stalls);
        if (watch.has_mpi_error)
            add_symptom(&network, &watch.mpi_error);
        daemon_for_each_rank(daemon, add_stalls, &network);
        network.ready_port_count =
            (uint32_t)kernel_tables_ready_ports(network.ready_ports, MOST_READY_PORTS);
    }
    link_answer(daemon->link, message->question, peer_network_pack(&network));
}

struct open_question {
    struct link *link;
    uint32_t number;
};

static struct open_question *keep_open(const struct daemon *daemon, const struct message *message)
{
    struct open_question *question = memory_new(1, sizeof *question);
    *question = (struct open_question){daemon->link, message->question};
    return question;
}

static void answer(void *context, struct buffer body)
{
    struct open_question *question = context;
    link_answer(question->link, question->number, body);
    free(question);
}

static void on_listening(void *question, const struct peer_ports *ports)
{
    answer(question, peer_ports_pack(ports));
}

void network_host_listen(struct daemon *daemon, struct message *message)
{
    static const struct peer_listen_handlers handlers = {.listening = on_listening,
                                                         .admit_probe = probe_serve};
    const struct peer_listen request = peer_listen_unpack(&message->body);
    if (!message->body.failed)
        peer_listen(&request, rdma_client_timeout(&daemon->bootstrap), &handlers,
                    keep_open(daemon, message));
}

void network_host_probe(struct daemon *daemon, struct message *message)
{
    struct peer_probe request = peer_probe_unpack(&message->body);
    if (message->body.failed)
        peer_probe_clear(&request);
    else
        probe_start(request, answer, keep_open(daemon, message));
}
