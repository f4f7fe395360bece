/* Connects network/relay_stream.c to the launcher and to peer links. */
#include "daemon/relay_host.h"

#include "common/text.h"
#include "network/peer_dial.h"
#include "network/peer_listen.h"
#include "network/relay_stream.h"
#include "transport/address.h"

#include <stdlib.h>

/* The launcher asks each question once. */
static struct {
    struct daemon *daemon;
    struct relay_stream *stream;
    uint32_t listen_question;
    uint32_t join_question;
} relay;

static void begin(struct daemon *daemon)
{
    relay.daemon = daemon;
    if (!relay.stream)
        relay.stream = relay_stream_create(daemon->link);
}

/* Where the link is not TCP, that which it would have had. Allocated, or NULL. */
static char *find_own_address(const struct daemon *daemon)
{
    char *address = address_of_socket(link_descriptor(daemon->link));
    struct list launcher = {0};
    list_extend(&launcher, daemon->bootstrap.addresses.items);
    if (!address && launcher.count > 0) {
        address_sort(&launcher, daemon->bootstrap.good_addresses, NULL);
        address = address_towards(launcher.items[0]);
    }
    list_clear(&launcher);
    return address;
}

static void on_listening(void *unused, const struct peer_ports *ports)
{
    (void)unused;
    struct relay_station station = {*ports, find_own_address(relay.daemon)};
    link_answer(relay.daemon->link, relay.listen_question, relay_station_pack(&station));
    free(station.address);
}

static void admit_child(int fd, const struct link_keys *keys)
{
    relay_stream_add_child(relay.stream, fd, keys);
}

void relay_host_listen(struct daemon *daemon, struct message *message)
{
    static const struct peer_listen_handlers handlers = {.listening = on_listening,
                                                         .admit_relay_child = admit_child};
    const struct peer_listen request = peer_listen_unpack(&message->body);
    begin(daemon);
    relay.listen_question = message->question;
    if (!message->body.failed)
        peer_listen(&request, 0, &handlers, NULL);
}

static void answer_join(bool has_parent)
{
    link_answer(relay.daemon->link, relay.join_question, message_number_pack(has_parent));
}

static void on_joined(void *unused, struct unpack *answer)
{
    (void)unused, (void)answer;
    answer_join(true);
}

static void on_dialled(void *unused, const struct peer_connection *connection)
{
    (void)unused;
    if (connection->fd < 0)
        answer_join(false);
    else
        relay_stream_set_parent(relay.stream, connection->fd, &connection->keys, on_joined, NULL);
}

/* One of our own addresses, such as a container bridge's, leads to the parent only if it shares our
 * machine, and then it is the one that we use ourselves. */
static bool may_call(const struct daemon *daemon, const char *address)
{
    char *own = find_own_address(daemon);
    const bool may = !text_matches(address, "169.254.* fe80:*") &&
                     (!address_is_own(address) || text_equal(own, address));
    free(own);
    return may;
}

void relay_host_join(struct daemon *daemon, struct message *message)
{
    struct peer_probe request = peer_probe_unpack(&message->body);
    begin(daemon);
    relay.join_question = message->question;
    message->body.failed |= request.count != 1 || request.calls[0].transport != TRANSPORT_TCP;
    if (!message->body.failed && may_call(daemon, request.calls[0].addresses.items[0]))
        peer_dial(&request.calls[0], request.silence_ms / 1000.0, request.total_ms / 1000.0,
                  on_dialled, NULL);
    else
        answer_join(false);
    peer_probe_clear(&request);
}

void relay_host_receive(struct daemon *daemon, struct message *message)
{
    begin(daemon);
    relay_stream_receive(relay.stream, message);
}
