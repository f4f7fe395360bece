/* A loopback port that stands in for the PMIx server until a client shows that one is needed.
 * libpmix cannot be handed a socket, so the gate then relays each connection to libpmix's own
 * port. Jobs that speak PMI-1, or nothing at all, never pay for starting libpmix. */
#ifndef PMI_GATE_H
#define PMI_GATE_H

#include "pmi/wireup.h"

/* Starts the real server and stores its port. */
typedef int gate_opener(uint32_t *port, struct error *error);

int gate_open(gate_opener *start_server, const struct wireup_host *host, uint32_t *port,
              struct error *error);

#endif
