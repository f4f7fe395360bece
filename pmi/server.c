/* Starts the PMIx server, and tells ranks where it is. */
#include "pmi/server.h"

#include "common/clock.h"
#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "pmi/pmix_proxy.h"
#include "pmi/service.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { ROOM_FOR_STORE = 256 * 1024 * 1024 };

static struct {
    struct server_setup setup;
    struct server_worlds worlds;
    size_t registered; /* libpmix knows so many of them */
    bool is_open;
    bool started;
    uint32_t proxy_port; /* 0 until a rank needs the proxy */
} server;

void server_configure(const struct server_setup *setup)
{
    server.setup = *setup;
    server.worlds.node = setup->node;
}

static const char *node_name(void)
{
    return server.worlds.each[0]->world->node_names.items[server.setup.node];
}

static int register_new_worlds(struct error *error)
{
    for (; server.registered < server.worlds.count; server.registered++)
        if (service_add_world(server.worlds.each[server.registered], &server.setup, error) < 0)
            return -1;
    return 0;
}

void server_add_world(const struct server_world *world)
{
    server.worlds.each =
        memory_grow(server.worlds.each, server.worlds.count, sizeof(struct server_world *));
    server.worlds.each[server.worlds.count++] = world;
    struct error error;
    if (server.started && register_new_worlds(&error) < 0)
        server.setup.callbacks->failed(server.setup.callbacks->context, error.text);
}

void server_remove_world(const struct server_world *world)
{
    size_t at = 0;
    while (server.worlds.each[at] != world)
        at++;
    if (at < server.registered) {
        service_remove_world(world->world->name);
        const struct server_world *parents = worlds_find(&server.worlds, world->world->parent);
        if (parents && parents->rank_count > 0)
            service_raise_end(world->world); /* not sooner: the removal purges the cache */
        server.registered--;
    }
    memory_remove(server.worlds.each, server.worlds.count--, at, sizeof(struct server_world *));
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
    const bool shares = many_clients && service_major_version() == 4 && has_room_for_store();
    setenv("PMIX_MCA_gds", shares ? "ds21,hash" : "hash", !many_clients);
    /* It crashes if the user has neither this nor an entry in the password database. */
    if (!getenv("HOME") && !getpwuid(geteuid()))
        setenv("HOME", "/", false);
    setenv("PMIX_MCA_psec", "native", false);
    setenv("PMIX_MCA_pcompress_base_silence_warning", "1", false);
}

int server_open(const struct list *paths, struct error *error)
{
    server.is_open = server.is_open || service_open(paths, error) == 0;
    return server.is_open ? 0 : -1;
}

bool server_is_open(void)
{
    return server.is_open;
}

int server_start(bool many_clients, struct error *error)
{
    if (server.started)
        return 0;
    const double began = clock_now();
    struct list paths = server.is_open
                            ? (struct list){0}
                            : server.setup.list_libraries(server.setup.callbacks->context);
    const int opened = server_open(&paths, error);
    list_clear(&paths);
    if (opened < 0)
        return -1;
    choose_components(many_clients);
    if (service_start(&server.setup, node_name(), &server.worlds, error) < 0)
        return -1;
    server.started = true;
    const int result = register_new_worlds(error);
    server.setup.callbacks->timed(server.setup.callbacks->context, "libpmix starts", began);
    return result;
}

/* The proxy's first client starts libpmix, which tells its port only as part of a rank's URI. */
static int find_library_port(uint32_t *port, struct error *error)
{
    struct list variables = {0};
    int result = server_start(false, error);
    if (result == 0)
        result = service_add_variables(server.worlds.each[0]->world->name, 0, &variables, error);
    const char *uri = environment_get(&variables, "PMIX_SERVER_URI4");
    const char *colon = uri ? strrchr(uri, ':') : NULL;
    if (result == 0 && (!colon || !text_to_number(colon + 1, UINT16_MAX, port)))
        result = error_set(error, "libpmix does not say where it listens");
    list_clear(&variables);
    return result;
}

static int open_proxy(struct error *error)
{
    /* Every world's name begins with the job's random digits. */
    char *secret = text_copy_part(server.setup.job_name, strcspn(server.setup.job_name, "@"));
    const int result = pmix_proxy_open(find_library_port, server.setup.callbacks, secret,
                                       &server.proxy_port, error);
    free(secret);
    return result;
}

int server_prepare_rank(const struct world *world, uint32_t rank, struct list *environment,
                        struct error *error)
{
    if (!server.proxy_port && open_proxy(error) < 0)
        return -1;
    pmix_proxy_expect_client();
    if (!server.started) {
        list_format(environment, "PMIX_NAMESPACE=%s", world->name);
        list_format(environment, "PMIX_RANK=%u", rank);
        list_format(environment, "PMIX_HOSTNAME=%s", node_name());
        list_add(environment, "PMIX_SECURITY_MODE=native");
        list_add(environment, "PMIX_GDS_MODULE=hash");
    } else if (service_add_variables(world->name, rank, environment, error) < 0) {
        return -1;
    }
    /* Each generation of client looks for its own name. None may lead to libpmix's own port. */
    environment_remove_matching(environment, "PMIX_SERVER_URI*");
    static const char *const uri_names[] = {"PMIX_SERVER_URI41", "PMIX_SERVER_URI4",
                                            "PMIX_SERVER_URI3", "PMIX_SERVER_URI21",
                                            "PMIX_SERVER_URI2"};
    for (size_t i = 0; i < COUNT_OF(uri_names); i++)
        list_format(environment, "%s=%s.%u;tcp4://127.0.0.1:%u", uri_names[i],
                    server.setup.job_name, server.setup.node, server.proxy_port);
    return 0;
}

void server_answer_abort(const void *rank)
{
    if (server.started)
        service_answer_abort(rank);
}

void server_fetch(const struct wireup *request, wireup_answered *answered, void *context)
{
    struct error error;
    if (request->words.count == 1 && server.worlds.count > 0 && server_start(false, &error) == 0)
        service_fetch(request->words.items[0], request->number, answered, context);
    else
        answered(context, &(struct wireup){.kind = WIREUP_REFUSED});
}

/* libpmix keeps an event for ranks that connect later, so it has to start. */
void server_raise_event(const struct wireup *event)
{
    struct error error;
    if (server.worlds.count > 0 && server_start(false, &error) == 0)
        service_raise_event(event);
}

void server_raise_death(const struct world *world, uint32_t rank, int status)
{
    if (server.started)
        service_raise_death(world->name, rank, status);
}
