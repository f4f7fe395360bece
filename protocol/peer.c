/* The bodies of the messages about the network between nodes, packed and unpacked side by side. */
#include "protocol/peer.h"

#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PORT_LIMIT = UINT16_MAX + 1, LONGEST_PREFIX = 128 };

static void unpack_text_into(struct unpack *in, char *place, size_t size)
{
    in->failed |= (size_t)snprintf(place, size, "%s", unpack_text(in)) >= size;
}

struct buffer peer_network_pack(const struct node_network *network)
{
    struct buffer out = {0};
    pack_text(&out, network->machine);
    pack_u32(&out, network->fabric_ports);
    pack_u32(&out, network->interface_count);
    for (uint32_t i = 0; i < network->interface_count; i++) {
        const struct interface *interface = &network->interfaces[i];
        pack_text(&out, interface->name);
        pack_text(&out, interface->address);
        pack_u32(&out, interface->prefix_length);
        pack_u32(&out, interface->mtu);
        pack_u32(&out, interface->carries_link);
    }
    pack_u32(&out, network->symptom_count);
    for (uint32_t i = 0; i < network->symptom_count; i++) {
        const struct symptom *symptom = &network->symptoms[i];
        pack_u32(&out, symptom->kind);
        pack_u32(&out, symptom->id.world);
        pack_u32(&out, symptom->id.rank);
        pack_text(&out, symptom->address);
        pack_u32(&out, symptom->port);
        pack_u32(&out, symptom->seconds);
    }
    pack_u32(&out, network->ready_port_count);
    for (uint32_t i = 0; i < network->ready_port_count; i++)
        pack_u32(&out, network->ready_ports[i]);
    return out;
}

void peer_network_unpack(struct unpack *in, struct node_network *network)
{
    unpack_text_into(in, network->machine, sizeof network->machine);
    network->fabric_ports = unpack_u32(in);
    network->interface_count = unpack_below(in, MOST_INTERFACES + 1);
    for (uint32_t i = 0; i < network->interface_count; i++) {
        struct interface *interface = &network->interfaces[i];
        unpack_text_into(in, interface->name, sizeof interface->name);
        unpack_text_into(in, interface->address, sizeof interface->address);
        interface->prefix_length = unpack_below(in, LONGEST_PREFIX + 1);
        interface->mtu = unpack_u32(in);
        interface->carries_link = unpack_below(in, 2);
    }
    network->symptom_count = unpack_below(in, MOST_SYMPTOMS + 1);
    for (uint32_t i = 0; i < network->symptom_count; i++) {
        struct symptom *symptom = &network->symptoms[i];
        symptom->kind = unpack_below(in, SYMPTOM_KIND_COUNT);
        symptom->id = message_rank_unpack(in);
        unpack_text_into(in, symptom->address, sizeof symptom->address);
        symptom->port = unpack_below(in, PORT_LIMIT);
        symptom->seconds = unpack_u32(in);
    }
    network->ready_port_count = unpack_below(in, MOST_READY_PORTS + 1);
    for (uint32_t i = 0; i < network->ready_port_count; i++)
        network->ready_ports[i] = (uint16_t)unpack_below(in, PORT_LIMIT);
}

struct buffer peer_listen_pack(const struct peer_listen *request)
{
    struct buffer out = {0};
    pack_u32(&out, request->first_port);
    pack_u32(&out, request->last_port);
    pack_u32(&out, request->by_rdma_too);
    return out;
}

struct peer_listen peer_listen_unpack(struct unpack *in)
{
    struct peer_listen request = {.first_port = unpack_below(in, PORT_LIMIT)};
    request.last_port = unpack_below(in, PORT_LIMIT);
    request.by_rdma_too = unpack_below(in, 2);
    return request;
}

struct buffer peer_ports_pack(const struct peer_ports *ports)
{
    struct buffer out = {0};
    pack_u32(&out, ports->tcp);
    pack_u32(&out, ports->rdma);
    pack_bytes(&out, ports->public_key, KEY_SIZE);
    pack_bytes(&out, ports->secret, KEY_SIZE);
    return out;
}

struct peer_ports peer_ports_unpack(struct unpack *in)
{
    struct peer_ports ports = {.tcp = unpack_below(in, PORT_LIMIT)};
    ports.rdma = unpack_below(in, PORT_LIMIT);
    unpack_exactly(in, ports.public_key, KEY_SIZE);
    unpack_exactly(in, ports.secret, KEY_SIZE);
    return ports;
}

struct buffer peer_probe_pack(const struct peer_probe *probe)
{
    struct buffer out = {0};
    pack_u32(&out, probe->silence_ms);
    pack_u32(&out, probe->total_ms);
    pack_u32(&out, probe->count);
    for (uint32_t i = 0; i < probe->count; i++) {
        const struct peer_call *call = &probe->calls[i];
        pack_u32(&out, call->transport);
        pack_list(&out, &call->addresses);
        pack_u32(&out, call->port);
        pack_u32(&out, call->ticket_number);
        pack_bytes(&out, &call->ticket, sizeof call->ticket);
    }
    return out;
}

struct peer_probe peer_probe_unpack(struct unpack *in)
{
    struct peer_probe probe = {.silence_ms = unpack_u32(in)};
    probe.total_ms = unpack_u32(in);
    probe.count = unpack_count(in);
    probe.calls = memory_new(probe.count, sizeof *probe.calls);
    for (uint32_t i = 0; i < probe.count; i++) {
        struct peer_call *call = &probe.calls[i];
        call->transport = unpack_below(in, TRANSPORT_STDIO);
        unpack_list(in, &call->addresses);
        in->failed |= call->addresses.count == 0;
        call->port = unpack_below(in, PORT_LIMIT);
        call->ticket_number = unpack_below(in, MOST_PEER_TICKETS);
        unpack_exactly(in, &call->ticket, sizeof call->ticket);
    }
    return probe;
}

void peer_probe_clear(struct peer_probe *probe)
{
    for (uint32_t i = 0; i < probe->count; i++)
        list_clear(&probe->calls[i].addresses);
    free(probe->calls);
    *probe = (struct peer_probe){0};
}

void peer_result_pack(struct buffer *answer, const struct peer_result *result)
{
    pack_u32(answer, result->outcome);
    pack_u32(answer, result->packet_size);
    pack_text(answer, result->reason);
}

struct peer_result peer_result_unpack(struct unpack *in)
{
    struct peer_result result = {.outcome = unpack_below(in, PEER_OUTCOME_COUNT)};
    result.packet_size = unpack_u32(in);
    unpack_text_into(in, result.reason, sizeof result.reason);
    return result;
}

struct buffer peer_ping_pack(size_t length)
{
    struct buffer out = {0};
    memset(buffer_reserve(&out, length), 0, length);
    buffer_commit(&out, length);
    return out;
}
