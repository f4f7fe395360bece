/* Opens and starts libpmix. */
#include "pmi/service.h"

#include "common/environment.h"
#include "common/text.h"
#include "pmi/events.h"
#include "pmi/libpmix.h"
#include "pmi/namespace.h"
#include "pmi/upcalls.h"

#include <stdlib.h>

int service_open(const struct list *paths, struct error *error)
{
    struct list faults = {0};
    size_t at = 0;
    for (; at < paths->count && libpmix_open(paths->items[at], error) < 0; at++)
        list_add_unique(&faults, error->text);
    char *all = list_join(&faults, "\n");
    const int result = at < paths->count ? 0 : error_set(error, "%s", all);
    free(all);
    list_clear(&faults);
    return result;
}

int service_major_version(void)
{
    return libpmix_major_version();
}

int service_start(const struct server_setup *setup, const char *node_name,
                  const struct server_worlds *worlds, struct error *error)
{
    const pmix_rank_t own_rank = setup->node;
    pmix_topology_t topology = {.source = "hwloc", .topology = setup->topology()};
    void *list = pmix.Info_list_start();
    pmix.Info_list_add(list, PMIX_SERVER_NSPACE, setup->job_name, PMIX_STRING);
    pmix.Info_list_add(list, PMIX_SERVER_RANK, &own_rank, PMIX_PROC_RANK);
    pmix.Info_list_add(list, PMIX_HOSTNAME, node_name, PMIX_STRING);
    if (*setup->directory) {
        pmix.Info_list_add(list, PMIX_SERVER_TMPDIR, setup->directory, PMIX_STRING);
        pmix.Info_list_add(list, PMIX_SYSTEM_TMPDIR, setup->directory, PMIX_STRING);
    }
    /* Given none, libpmix would discover every device itself. It keeps pointing into this. */
    pmix.Info_list_add(list, PMIX_TOPOLOGY2, &topology, PMIX_TOPO);
    static pmix_data_array_t attributes;
    pmix.Info_list_convert(list, &attributes);
    pmix.Info_list_release(list);

    const pmix_status_t status = pmix.server_init(upcalls_module(setup->callbacks, worlds),
                                                  attributes.array, attributes.size);
    if (status != PMIX_SUCCESS)
        return error_set(error, "PMIx_server_init: %s (%s)", pmix.Error_string(status),
                         pmix.Get_version());
    return 0;
}

int service_add_world(const struct server_world *world, const struct server_setup *setup,
                      struct error *error)
{
    return namespace_register(world, setup, error);
}

void service_remove_world(const char *world_name)
{
    upcalls_refuse_fetches(world_name);
    pmix.server_deregister_nspace(libpmix_proc(world_name, 0).nspace, NULL, NULL);
}

int service_add_variables(const char *world_name, uint32_t rank, struct list *environment,
                          struct error *error)
{
    pmix_proc_t proc = libpmix_proc(world_name, rank);
    char **variables = NULL;
    const pmix_status_t status = pmix.server_setup_fork(&proc, &variables);
    for (size_t i = 0; variables && variables[i]; i++) {
        environment_put(environment, variables[i]);
        free(variables[i]);
    }
    free(variables);
    if (status != PMIX_SUCCESS)
        return error_set(error, "PMIx_server_setup_fork: %s", pmix.Error_string(status));
    return 0;
}

void service_fetch(const char *world_name, uint32_t rank, wireup_answered *answered, void *context)
{
    upcalls_fetch(world_name, rank, answered, context);
}

void service_answer_abort(const void *rank)
{
    upcalls_answer_abort(rank);
}

void service_raise_event(const struct wireup *event)
{
    events_raise(event);
}

void service_raise_death(const char *world_name, uint32_t rank, int status)
{
    events_raise_death(world_name, rank, status);
}

void service_raise_end(const struct world *world)
{
    events_raise_end(world);
}
