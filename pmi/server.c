/* Starting the PMIx server, and leading ranks to it. */
#include "pmi/server.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "pmi/gate.h"
#include "pmi/namespace.h"
#include "pmi/upcalls.h"

#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

enum { ROOM_FOR_STORE = 256 * 1024 * 1024 };

static struct {
    struct server_setup setup;
    const struct server_world **worlds;
    size_t world_count;
    size_t registered;
    bool started;
    uint32_t gate_port; /* 0 until a rank needs the gate */
} server;

void server_configure(const struct server_setup *setup)
{
    server.setup = *setup;
}

static const char *node_name(void)
{
    return server.worlds[0]->world->node_names.items[server.setup.node];
}

static int register_new_worlds(struct error *error)
{
    for (; server.registered < server.world_count; server.registered++)
        if (namespace_register(server.worlds[server.registered], &server.setup, error) < 0)
            return -1;
    return 0;
}

void server_add_world(const struct server_world *world)
{
    server.worlds = memory_grow(server.worlds, server.world_count, sizeof(struct server_world *));
    server.worlds[server.world_count++] = world;
    struct error error;
    if (server.started && register_new_worlds(&error) < 0)
        server.setup.host->failed(server.setup.host->context, error.text);
}

bool server_is_started(void)
{
    return server.started;
}

/* The shared store is files there. libpmix hangs or fails its clients when they do not fit. */
static bool has_room_for_store(void)
{
    struct statvfs disk;
    return statvfs(server.setup.directory, &disk) == 0 &&
           (uint64_t)disk.f_bavail * disk.f_frsize >= ROOM_FOR_STORE;
}

/* libpmix takes these settings only from the environment. Ranks do not inherit ours. */
static void choose_components(bool many_clients)
{
    const bool shares = many_clients && upcalls_library_version() == 4 && has_room_for_store();
    setenv("PMIX_MCA_gds", shares ? "ds21,hash" : "hash", !many_clients);
    setenv("PMIX_MCA_psec", "native", false);
    setenv("PMIX_MCA_pcompress_base_silence_warning", "1", false);
}

int server_start(bool many_clients, struct error *error)
{
    if (server.started)
        return 0;
    choose_components(many_clients);
    const pmix_rank_t own_rank = server.setup.node;
    pmix_topology_t topology = {.source = "hwloc", .topology = server.setup.topology()};
    void *list = PMIx_Info_list_start();
    PMIx_Info_list_add(list, PMIX_SERVER_NSPACE, server.setup.job_name, PMIX_STRING);
    PMIx_Info_list_add(list, PMIX_SERVER_RANK, &own_rank, PMIX_PROC_RANK);
    PMIx_Info_list_add(list, PMIX_HOSTNAME, node_name(), PMIX_STRING);
    if (*server.setup.directory) {
        PMIx_Info_list_add(list, PMIX_SERVER_TMPDIR, server.setup.directory, PMIX_STRING);
        PMIx_Info_list_add(list, PMIX_SYSTEM_TMPDIR, server.setup.directory, PMIX_STRING);
    }
    /* Given none, libpmix would discover every device itself. It keeps pointing into this. */
    PMIx_Info_list_add(list, PMIX_TOPOLOGY2, &topology, PMIX_TOPO);
    static pmix_data_array_t attributes;
    PMIx_Info_list_convert(list, &attributes);
    PMIx_Info_list_release(list);

    const pmix_status_t status =
        PMIx_server_init(upcalls_module(server.setup.host), attributes.array, attributes.size);
    if (status != PMIX_SUCCESS)
        return error_set(error, "PMIx_server_init: %s (%s)", PMIx_Error_string(status),
                         PMIx_Get_version());
    server.started = true;
    return register_new_worlds(error);
}

static int ask_library_for_variables(const char *world_name, uint32_t rank,
                                     struct list *environment, struct error *error)
{
    pmix_proc_t proc;
    PMIX_LOAD_PROCID(&proc, world_name, rank);
    char **variables = NULL;
    const pmix_status_t status = PMIx_server_setup_fork(&proc, &variables);
    for (size_t i = 0; variables && variables[i]; i++) {
        environment_put(environment, variables[i]);
        free(variables[i]);
    }
    free(variables);
    if (status != PMIX_SUCCESS)
        return error_set(error, "PMIx_server_setup_fork: %s", PMIx_Error_string(status));
    return 0;
}

/* The gate's first visitor starts libpmix, which tells its port only as part of a rank's URI. */
static int find_library_port(uint32_t *port, struct error *error)
{
    struct list variables = {0};
    int result = server_start(false, error);
    if (result == 0)
        result = ask_library_for_variables(server.worlds[0]->world->name, 0, &variables, error);
    const char *uri = environment_get(&variables, "PMIX_SERVER_URI4");
    const char *colon = uri ? strrchr(uri, ':') : NULL;
    if (result == 0 && (!colon || !text_to_number(colon + 1, UINT16_MAX, port)))
        result = error_set(error, "libpmix does not say where it listens");
    list_clear(&variables);
    return result;
}

int server_prepare_rank(const struct world *world, uint32_t rank, struct list *environment,
                        struct error *error)
{
    if (server.started)
        return ask_library_for_variables(world->name, rank, environment, error);
    if (!server.gate_port &&
        gate_open(find_library_port, server.setup.host, &server.gate_port, error) < 0)
        return -1;
    /* Each generation of client looks for its own name. */
    static const char *const uri_names[] = {"PMIX_SERVER_URI41", "PMIX_SERVER_URI4",
                                            "PMIX_SERVER_URI3", "PMIX_SERVER_URI21",
                                            "PMIX_SERVER_URI2"};
    for (size_t i = 0; i < COUNT_OF(uri_names); i++)
        list_format(environment, "%s=%s.%u;tcp4://127.0.0.1:%u", uri_names[i],
                    server.setup.job_name, server.setup.node, server.gate_port);
    list_format(environment, "PMIX_NAMESPACE=%s", world->name);
    list_format(environment, "PMIX_RANK=%u", rank);
    list_format(environment, "PMIX_HOSTNAME=%s", node_name());
    list_add(environment, "PMIX_SECURITY_MODE=native");
    list_add(environment, "PMIX_GDS_MODULE=hash");
    return 0;
}

void server_fetch(const struct wireup *request, wireup_answered *answered, void *context)
{
    struct error error;
    if (request->words.count == 1 && server.world_count > 0 && server_start(false, &error) == 0)
        upcalls_fetch(request->words.items[0], request->number, answered, context);
    else
        answered(context, &(struct wireup){.kind = WIREUP_REFUSED});
}

static int by_number(const void *number, const void *rank)
{
    const uint32_t sought = *(const uint32_t *)number;
    const uint32_t found = ((const struct server_rank *)rank)->number;
    return (sought > found) - (sought < found);
}

void *server_find_rank(const char *world_name, uint32_t rank)
{
    for (size_t i = 0; i < server.world_count; i++) {
        const struct server_world *world = server.worlds[i];
        if (!text_equal(world->world->name, world_name))
            continue;
        const struct server_rank *found =
            bsearch(&rank, world->ranks, world->rank_count, sizeof *found, by_number);
        return found ? found->handle : NULL;
    }
    return NULL;
}
