/* A daemon listens for its peers as the launcher does for daemons, with transport/listener.c. The
 * number in a peer's hello is that of its ticket. */
#include "network/peer_listen.h"

#include "common/file.h"
#include "common/loop.h"
#include "common/text.h"
#include "network/peer_ticket.h"
#include "network/rdma_relay.h"
#include "protocol/relay.h"
#include "protocol/timeouts.h"
#include "rdma/rdma_listen.h"
#include "transport/address.h"
#include "transport/listener.h"

#include <limits.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* So many peers may call at once. */
enum { EXPECTED_PEERS = 64 };

static struct {
    struct peer_listen_handlers handlers; /* `listening` is for the request that waits for RDMA */
    struct listener *listener;
    struct key_pair keys;
    struct peer_ports ports;
    struct ticket ticket; /* the one that was looked up last */
    uint8_t used_tickets[MOST_PEER_TICKETS / CHAR_BIT];

    struct rdma_relay *relay; /* it is started once at most */
    int relay_socket;         /* to which it brings the peers */
    int relay_control;
    struct watch *relay_readable;
    struct watch *relay_deadline;
    void *waiting_context;
} peers;

static const uint8_t *find_token(void *unused, uint32_t number)
{
    (void)unused;
    if (number >= MOST_PEER_TICKETS || isset(peers.used_tickets, number) ||
        !(number < FIRST_RELAY_TICKET ? peers.handlers.admit_probe
                                      : peers.handlers.admit_relay_child))
        return NULL;
    peers.ticket = peer_ticket(&peers.ports, number);
    return peers.ticket.token;
}

static void admit(void *unused, uint32_t number, enum transport transport, int fd,
                  const struct link_keys *keys)
{
    (void)unused, (void)transport;
    setbit(peers.used_tickets, number);
    if (number < FIRST_RELAY_TICKET)
        peers.handlers.admit_probe(fd, keys);
    else
        peers.handlers.admit_relay_child(fd, keys);
}

static bool refuse_keeper(void *unused, uint32_t node, const uint8_t *token, int fd)
{
    (void)unused, (void)node, (void)token, (void)fd;
    return false;
}

static void create_listener(void)
{
    static const struct listener_handlers handlers = {find_token, admit, refuse_keeper};
    handshake_create_keys(&peers.keys);
    memcpy(peers.ports.public_key, peers.keys.public_key, KEY_SIZE);
    randombytes_buf(peers.ports.secret, KEY_SIZE);
    peers.listener = listener_create(&peers.keys, EXPECTED_PEERS, &handlers, NULL);
}

static void listen_by_tcp(const struct peer_listen *request)
{
    uint32_t port = 0;
    const int fd =
        address_listen(request->first_port, request->last_port, &port, &(struct error){""});
    if (fd < 0)
        return;
    peers.ports.tcp = port;
    listener_add_socket(peers.listener, file_move_up(fd), TRANSPORT_TCP);
}

/* Also at the deadline, when there is nothing to read. */
static void read_rdma_port(void *unused)
{
    (void)unused;
    char line[16] = "";
    loop_destroy(&peers.relay_readable);
    loop_destroy(&peers.relay_deadline);
    if (read(peers.relay_control, line, sizeof line - 1) > 0 &&
        text_to_number(text_trim(line), UINT16_MAX, &peers.ports.rdma)) {
        listener_add_socket(peers.listener, peers.relay_socket, TRANSPORT_RDMA);
    } else {
        rdma_relay_end(peers.relay, NULL, NULL);
        file_close(&peers.relay_control);
        file_close(&peers.relay_socket);
    }
    peers.handlers.listening(peers.waiting_context, &peers.ports);
}

static bool start_relay(double timeout)
{
    struct sockaddr_un address;
    peers.relay_socket = rdma_listen_open_socket(&address);
    if (peers.relay_socket < 0)
        return false;
    char *connections = text_format("%d", EXPECTED_PEERS);
    char *silence_ms = text_format("%d", DEFAULT_NODE_TIMEOUT * 1000);
    peers.relay =
        rdma_relay_start((char *[]){"listen", address.sun_path + 1, connections, silence_ms, NULL},
                         &peers.relay_control);
    free(silence_ms);
    free(connections);
    if (!peers.relay) {
        file_close(&peers.relay_socket);
        return false;
    }
    peers.relay_readable = loop_on_readable(peers.relay_control, read_rdma_port, NULL);
    peers.relay_deadline = loop_timer(read_rdma_port, NULL);
    loop_start_after(peers.relay_deadline, timeout);
    return true;
}

void peer_listen(const struct peer_listen *request, double timeout,
                 const struct peer_listen_handlers *handlers, void *context)
{
    if (handlers->admit_probe)
        peers.handlers.admit_probe = handlers->admit_probe;
    if (handlers->admit_relay_child)
        peers.handlers.admit_relay_child = handlers->admit_relay_child;
    if (!peers.listener)
        create_listener();
    if (!peers.ports.tcp)
        listen_by_tcp(request);
    if (request->by_rdma_too && !peers.relay && start_relay(timeout)) {
        peers.handlers.listening = handlers->listening;
        peers.waiting_context = context;
    } else {
        handlers->listening(context, &peers.ports);
    }
}
