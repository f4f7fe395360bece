/* Runs minirun-rdma for the daemon, and finds out why it failed. */
#ifndef DAEMON_BRIDGE_H
#define DAEMON_BRIDGE_H

#include "transport/orders.h"

#include <sys/types.h>

/* Takes over `reason`, which is NULL after a probe that succeeded. */
typedef void bridge_failed(void *context, struct finding *reason, bool verbs_are_broken);

bool bridge_has_device(void);
/* Returns a byte stream that leads to the launcher if all goes well, and ends if not. */
int bridge_connect(const struct orders *orders);
/* After that stream has failed: ends the bridge and calls back. `symptom` is the fallback. */
void bridge_explain(const char *symptom, bridge_failed *failed, void *context);
/* Only tries the verbs libraries. */
void bridge_probe(double timeout, bridge_failed *finished, void *context);
/* 0 if none is running. */
pid_t bridge_pid(void);

#endif
