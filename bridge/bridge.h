/* Runs minirun-rdma, for the daemon or the launcher, and finds out why it failed. A process has
 * one bridge at most. */
#ifndef BRIDGE_BRIDGE_H
#define BRIDGE_BRIDGE_H

#include "transport/orders.h"

#include <sys/types.h>

#define BRIDGE_PROGRAM "minirun-rdma"
/* The kind of the reason when the bridge was still at work and had to be ended. */
#define BRIDGE_GIVEN_UP "rdma-no-answer"

/* Why this host has nothing to try, or NULL if it has a device. Loads no library. */
struct finding *bridge_absence(void);
/* The seconds that RDMA may take while there is something to fall back on. */
double bridge_patience(const struct orders *orders);

/* Returns a socket to its descriptor 0, which ends when the bridge does, even if that is at once;
 * or -1 if there is no socket to be had. */
int bridge_start(const struct orders *orders, char *const *arguments);
/* 0 if none is running. */
pid_t bridge_pid(void);

/* Takes over `reason`, which is NULL if the bridge exited with status 0. */
typedef void bridge_explained(void *context, struct finding *reason);
/* Call once the socket has ended or patience has. Ends the bridge and calls back from the loop.
 * `symptom` goes into the reason if the bridge was still at work; it is NULL if it cannot be. */
void bridge_explain(const char *symptom, bridge_explained *explained, void *context);
/* Does the reason prove that the verbs libraries crash or do not load? */
bool bridge_blames_libraries(const struct finding *reason);

#endif
