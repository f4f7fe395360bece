/* Derives a ticket's token with libsodium's key derivation. */
#include "network/peer_ticket.h"

#include <sodium.h>
#include <string.h>

struct ticket peer_ticket(const struct peer_ports *ports, uint32_t number)
{
    struct ticket ticket;
    memcpy(ticket.launcher_key, ports->public_key, KEY_SIZE);
    crypto_kdf_derive_from_key(ticket.token, KEY_SIZE, number, "peerlink", ports->secret);
    return ticket;
}
