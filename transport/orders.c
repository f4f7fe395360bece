/* What a node is told before it has a link. */
#include "transport/orders.h"

#include "common/text.h"
#include "transport/message.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Encoded, this stays below the kernel's limit of 128 KiB for one string. */
enum { BYTES_PER_VARIABLE = 32 * 1024 };

void orders_pack(struct buffer *out, const struct orders *orders)
{
    pack_text(out, PROTOCOL_VERSION);
    pack_u32(out, orders->node);
    pack_list(out, &orders->step_nodes);
    pack_u32(out, orders->flags);
    pack_bytes(out, &orders->ticket, sizeof orders->ticket);
    pack_bytes(out, orders->report_token, sizeof orders->report_token);
    pack_u32(out, orders->transports);
    pack_list(out, &orders->addresses);
    pack_u32(out, orders->tcp_port);
    pack_u32(out, orders->rdma_port);
    pack_u32(out, orders->start_timeout_ms);
    pack_u32(out, orders->node_timeout_ms);
    pack_text(out, orders->directory);
    pack_u32(out, orders->umask);
    pack_list(out, &orders->environment);
    pack_text(out, orders->unwanted);
    pack_list(out, &orders->daemon_environment);
    pack_text(out, orders->private_directory);
    pack_text(out, orders->shared_memory_directory);
    finding_pack(out, orders->warnings);
}

int orders_unpack(struct unpack in, struct orders *orders)
{
    *orders = (struct orders){0};
    if (!text_equal(unpack_text(&in), PROTOCOL_VERSION))
        return -1;
    orders->node = unpack_u32(&in);
    unpack_list(&in, &orders->step_nodes);
    orders->flags = unpack_u32(&in);
    unpack_exactly(&in, &orders->ticket, sizeof orders->ticket);
    unpack_exactly(&in, orders->report_token, sizeof orders->report_token);
    orders->transports = unpack_u32(&in);
    unpack_list(&in, &orders->addresses);
    orders->tcp_port = unpack_u32(&in);
    orders->rdma_port = unpack_u32(&in);
    orders->start_timeout_ms = unpack_u32(&in);
    orders->node_timeout_ms = unpack_u32(&in);
    orders->directory = text_copy(unpack_text(&in));
    orders->umask = unpack_u32(&in);
    unpack_list(&in, &orders->environment);
    orders->unwanted = text_copy(unpack_text(&in));
    unpack_list(&in, &orders->daemon_environment);
    orders->private_directory = text_copy(unpack_text(&in));
    orders->shared_memory_directory = text_copy(unpack_text(&in));
    orders->warnings = finding_unpack(&in);
    return in.failed ? -1 : 0;
}

void orders_to_variables(const struct buffer *packed, struct list *variables)
{
    for (size_t at = 0; at < packed->length; at += BYTES_PER_VARIABLE) {
        const size_t left = packed->length - at;
        struct buffer entry = {0};
        buffer_format(&entry, ORDERS_VARIABLE "%zu=", at / BYTES_PER_VARIABLE);
        text_encode(&entry, packed->bytes + at,
                    left < BYTES_PER_VARIABLE ? left : BYTES_PER_VARIABLE);
        list_adopt(variables, buffer_take(&entry));
    }
}

void orders_from_variables(struct buffer *packed)
{
    for (unsigned i = 0;; i++) {
        char name[sizeof ORDERS_VARIABLE + 16];
        snprintf(name, sizeof name, ORDERS_VARIABLE "%u", i);
        char *value = getenv(name);
        if (!value)
            return;
        text_decode(packed, value);
        explicit_bzero(value, strlen(value)); /* or /proc would go on showing the ticket */
        unsetenv(name);
    }
}
