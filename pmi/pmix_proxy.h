/* The loopback port that ranks are given as the PMIx server's. It has two purposes:
 *
 * - libpmix starts only when the first client comes. Jobs that speak PMI-1, or nothing at all,
 *   never pay for it.
 * - Only the job's own clients reach libpmix. Most of its versions stop serving everyone while one
 *   connection is silent, and stop listening for good when they run out of descriptors. */
#pragma once

#include "pmi/callbacks.h"

/* Starts the real server if need be, and stores its port. */
typedef int pmix_proxy_opener(uint32_t *port, struct error *error);

/* A client must be the same user's, and have the job's `secret` in its first message. */
int pmix_proxy_open(pmix_proxy_opener *start_server, const struct pmi_callbacks *callbacks,
                    const char *secret, uint32_t *port, struct error *error);
/* One more rank may connect. */
void pmix_proxy_expect_client(void);
