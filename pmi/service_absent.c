/* For ./configure --without-pmix. Nothing opens, so none of the rest is ever called. */
#include "pmi/service.h"

#include <stdlib.h>

int service_open(const struct list *paths, struct error *error)
{
    (void)paths;
    return error_set(error, "minirun was built without libpmix");
}

int service_major_version(void)
{
    abort();
}

int service_start(const struct server_setup *setup, const char *node_name,
                  const struct server_worlds *worlds, struct error *error)
{
    (void)setup, (void)node_name, (void)worlds, (void)error;
    abort();
}

int service_add_world(const struct server_world *world, const struct server_setup *setup,
                      struct error *error)
{
    (void)world, (void)setup, (void)error;
    abort();
}

void service_remove_world(const char *world_name)
{
    (void)world_name;
    abort();
}

int service_add_variables(const char *world_name, uint32_t rank, struct list *environment,
                          struct error *error)
{
    (void)world_name, (void)rank, (void)environment, (void)error;
    abort();
}

void service_fetch(const char *world_name, uint32_t rank, wireup_answered *answered, void *context)
{
    (void)world_name, (void)rank, (void)answered, (void)context;
    abort();
}

void service_answer_abort(const void *rank)
{
    (void)rank;
    abort();
}

void service_raise_event(const struct wireup *event)
{
    (void)event;
    abort();
}

void service_raise_death(const char *world_name, uint32_t rank, int status)
{
    (void)world_name, (void)rank, (void)status;
    abort();
}

void service_raise_end(const struct world *world)
{
    (void)world;
    abort();
}
