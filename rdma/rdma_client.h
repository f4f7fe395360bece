/* Runs minirun-rdma, for the daemon or the launcher, and finds out why it failed. A process has
 * one of them at most. */
#pragma once

#include "protocol/bootstrap.h"

#include <sys/types.h>

#define RDMA_PROGRAM "minirun-rdma"

/* Why this host has nothing to try, or NULL if it has a device. Loads no library. */
struct finding *rdma_client_absence(void);
/* The seconds that RDMA may take while there is something to fall back on. */
double rdma_client_timeout(const struct bootstrap *bootstrap);

/* Returns a socket to its descriptor 0, which ends when it does, even if that is at once;
 * or -1 if there is no socket to be had. */
int rdma_client_start(const struct bootstrap *bootstrap, char *const *arguments);
/* 0 if none is running. */
pid_t rdma_client_pid(void);

/* Takes over `reason`, which is NULL if it exited with status 0. */
typedef void rdma_client_explained(void *context, struct finding *reason);
/* Call once the socket has ended or the timeout is over. Ends it and calls back from the loop.
 * `symptom` goes into the reason if it was still at work; it is NULL if it cannot be. */
void rdma_client_explain(const char *symptom, rdma_client_explained *explained, void *context);
/* Does the reason prove that the verbs libraries crash or do not load? */
bool rdma_client_blames_libraries(const struct finding *reason);
