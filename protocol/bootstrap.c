/* Packing the bootstrap, and carrying it in environment variables where there is no stdin. */
#include "protocol/bootstrap.h"

#include "common/text.h"
#include "protocol/message.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Encoded, this stays below the kernel's limit of 128 KiB for one string. */
enum { BYTES_PER_VARIABLE = 32 * 1024 };

void bootstrap_pack(struct buffer *out, const struct bootstrap *bootstrap)
{
    pack_text(out, PROTOCOL_VERSION);
    pack_u32(out, bootstrap->node);
    pack_list(out, &bootstrap->step_nodes);
    pack_u32(out, bootstrap->flags);
    pack_bytes(out, &bootstrap->ticket, sizeof bootstrap->ticket);
    pack_bytes(out, bootstrap->report_token, sizeof bootstrap->report_token);
    pack_u32(out, bootstrap->transports);
    pack_list(out, &bootstrap->addresses);
    pack_u32(out, bootstrap->good_addresses);
    pack_u32(out, bootstrap->tcp_port);
    pack_u32(out, bootstrap->rdma_port);
    pack_u32(out, bootstrap->start_timeout_ms);
    pack_u32(out, bootstrap->node_timeout_ms);
    pack_u32(out, bootstrap->kill_after_ms);
    pack_u32(out, bootstrap->traced_rank);
    pack_text(out, bootstrap->directory);
    pack_u32(out, bootstrap->umask);
    pack_list(out, &bootstrap->environment);
    pack_list(out, &bootstrap->defaults);
    pack_text(out, bootstrap->unwanted);
    pack_text(out, bootstrap->user);
    pack_text(out, bootstrap->personal);
    pack_list(out, &bootstrap->daemon_environment);
    pack_u32(out, bootstrap->launch_node);
    pack_list(out, &bootstrap->launch_node_environment);
    pack_text(out, bootstrap->private_directory);
    pack_text(out, bootstrap->shared_memory_directory);
    finding_pack(out, bootstrap->warnings);
}

int bootstrap_unpack(struct unpack in, struct bootstrap *bootstrap)
{
    *bootstrap = (struct bootstrap){0};
    if (!text_equal(unpack_text(&in), PROTOCOL_VERSION))
        return -1;
    bootstrap->node = unpack_u32(&in);
    unpack_list(&in, &bootstrap->step_nodes);
    bootstrap->flags = unpack_u32(&in);
    unpack_exactly(&in, &bootstrap->ticket, sizeof bootstrap->ticket);
    unpack_exactly(&in, bootstrap->report_token, sizeof bootstrap->report_token);
    bootstrap->transports = unpack_u32(&in);
    unpack_list(&in, &bootstrap->addresses);
    bootstrap->good_addresses = unpack_u32(&in);
    bootstrap->tcp_port = unpack_u32(&in);
    bootstrap->rdma_port = unpack_u32(&in);
    bootstrap->start_timeout_ms = unpack_u32(&in);
    bootstrap->node_timeout_ms = unpack_u32(&in);
    bootstrap->kill_after_ms = unpack_u32(&in);
    bootstrap->traced_rank = unpack_u32(&in);
    bootstrap->directory = text_copy(unpack_text(&in));
    bootstrap->umask = unpack_u32(&in);
    unpack_list(&in, &bootstrap->environment);
    unpack_list(&in, &bootstrap->defaults);
    bootstrap->unwanted = text_copy(unpack_text(&in));
    bootstrap->user = text_copy(unpack_text(&in));
    bootstrap->personal = text_copy(unpack_text(&in));
    unpack_list(&in, &bootstrap->daemon_environment);
    bootstrap->launch_node = unpack_u32(&in);
    unpack_list(&in, &bootstrap->launch_node_environment);
    bootstrap->private_directory = text_copy(unpack_text(&in));
    bootstrap->shared_memory_directory = text_copy(unpack_text(&in));
    bootstrap->warnings = finding_unpack(&in);
    return in.failed ? -1 : 0;
}

void bootstrap_to_variables(const struct buffer *packed, struct list *variables)
{
    for (size_t at = 0; at < packed->length; at += BYTES_PER_VARIABLE) {
        const size_t left = packed->length - at;
        struct buffer entry = {0};
        buffer_format(&entry, BOOTSTRAP_VARIABLE "%zu=", at / BYTES_PER_VARIABLE);
        text_encode(&entry, packed->bytes + at,
                    left < BYTES_PER_VARIABLE ? left : BYTES_PER_VARIABLE);
        list_adopt(variables, buffer_take(&entry));
    }
}

void bootstrap_from_variables(struct buffer *packed)
{
    for (unsigned i = 0;; i++) {
        char name[sizeof BOOTSTRAP_VARIABLE + 16];
        snprintf(name, sizeof name, BOOTSTRAP_VARIABLE "%u", i);
        char *value = getenv(name);
        if (!value)
            return;
        text_decode(packed, value);
        explicit_bzero(value, strlen(value)); /* or /proc would go on showing the ticket */
        unsetenv(name);
    }
}
