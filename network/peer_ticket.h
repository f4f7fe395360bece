/* Tickets for peer links. A listening daemon shares a secret with the launcher. Both derive the
 * tickets from it by number, so the daemon need not be told of each one. A ticket reveals neither
 * the secret nor any other ticket. */
#pragma once

#include "protocol/peer.h"

struct ticket peer_ticket(const struct peer_ports *ports, uint32_t number);
