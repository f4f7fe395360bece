/* All that server.c asks of libpmix. In a build without PMIx, service_absent.c stands in. */
#pragma once

#include "pmi/server.h"

/* Opens the first of the files that will do. The error names the fault of each. */
int service_open(const struct list *paths, struct error *error);
int service_major_version(void);

int service_start(const struct server_setup *setup, const char *node_name,
                  const struct server_worlds *worlds, struct error *error);
int service_add_world(const struct server_world *world, const struct server_setup *setup,
                      struct error *error);
void service_remove_world(const char *world_name);
/* Adds the variables that libpmix wants a rank to have. */
int service_add_variables(const char *world_name, uint32_t rank, struct list *environment,
                          struct error *error);
/* Takes a local rank's committed data out of libpmix. */
void service_fetch(const char *world_name, uint32_t rank, wireup_answered *answered, void *context);
void service_answer_abort(const void *rank);
void service_raise_event(const struct wireup *event);
void service_raise_death(const char *world_name, uint32_t rank, int status);
void service_raise_end(const struct world *world);
