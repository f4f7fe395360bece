/* Probes: each opens a peer link, sends one packet of the largest size, and waits for the answer.
 */
#pragma once

#include "protocol/peer.h"

/* Takes over `answer`, which has a packed result for each call. */
typedef void probe_finished(void *context, struct buffer answer);

/* Takes over the request. Calls back once, from the loop, within its total time. */
void probe_start(struct peer_probe request, probe_finished *finished, void *context);
/* The other end: answers on a new peer link, and closes it when the peer does. */
void probe_serve(int fd, const struct link_keys *keys);
