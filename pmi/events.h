/* libpmix delivers an event to its own node's ranks. Other nodes hear of it through the launcher.
 */
#pragma once

#include "pmi/libpmix.h"
#include "protocol/wireup.h"
#include "protocol/world.h"

/* Did the daemon raise it, so that every node has it already? */
bool events_is_ours(const pmix_info_t *info, size_t count);
struct wireup events_pack(pmix_status_t code, const pmix_proc_t *source, pmix_data_range_t range,
                          const pmix_info_t *info, size_t count);
/* Raises here what events_pack has packed on another node. */
void events_raise(const struct wireup *event);
/* `status` is an exit status, as a shell gives it. */
void events_raise_death(const char *world_name, uint32_t rank, int status);
/* Tells the world that spawned it that all its ranks have ended well. */
void events_raise_end(const struct world *ended);
