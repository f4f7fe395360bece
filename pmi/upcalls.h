/* What libpmix asks of its host. Upcalls arrive on libpmix's thread, where nothing may block and
 * no callback may be completed, so each copies what it needs and continues in the loop. */
#ifndef PMI_UPCALLS_H
#define PMI_UPCALLS_H

#include "pmi/wireup.h"

#include <pmix.h>
#include <pmix_server.h>

pmix_server_module_t *upcalls_module(const struct wireup_host *host);
/* Takes a local rank's committed data out of libpmix. */
void upcalls_fetch(const char *world_name, uint32_t rank, wireup_answered *answered, void *context);
/* The major version of the libpmix that was loaded, which may not be the one compiled against. */
int upcalls_library_version(void);

#endif
