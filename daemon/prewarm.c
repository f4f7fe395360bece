/* Work that is done ahead of time. docs/performance.md has the measurements behind it. */
#include "daemon/prewarm.h"

#include "common/environment.h"
#include "common/text.h"
#include "daemon/hardware.h"
#include "daemon/pmix_library.h"

enum {
    /* From here on, libpmix's shared-memory store saves more than starting it first costs. */
    MANY_PMIX_CLIENTS = 16,
    /* From here on, discovering the topology once beats every rank doing it. */
    MANY_MPI_RANKS = 2,
};

static void share_topology(struct daemon *daemon)
{
    const struct bootstrap *bootstrap = &daemon->bootstrap;
    if (daemon->topology_file || !*bootstrap->private_directory ||
        environment_get(&bootstrap->environment, "HWLOC_XMLFILE") ||
        environment_get(&bootstrap->environment, "HWLOC_SYNTHETIC"))
        return;
    daemon->topology_file = text_join_path(bootstrap->private_directory, "topology.xml");
    if (hardware_export(daemon->topology_file) < 0)
        text_replace(&daemon->topology_file, NULL);
}

static bool expects_pmix(const struct local_world *local)
{
    bool expects = false;
    for (uint32_t i = 0; i < local->world.app_count; i++)
        expects |= local->programs[i].links_pmix;
    return expects && (local->start.flags & START_OFFER_PMIX);
}

static struct finding *start_pmix(const struct local_world *local, bool many_clients)
{
    struct error error;
    if (!expects_pmix(local) || server_start(many_clients, &error) == 0)
        return NULL;
    return pmix_library_explain(local->daemon, error.text);
}

/* So that no rank starts where there is none. */
static struct finding *open_pmix(const struct local_world *local)
{
    if (!expects_pmix(local) || server_is_open())
        return NULL;
    struct error error;
    struct list paths = pmix_library_list(local->daemon);
    const bool is_open = server_open(&paths, &error) == 0;
    list_clear(&paths);
    return is_open ? NULL : pmix_library_explain(local->daemon, error.text);
}

struct finding *prewarm_before_ranks(struct local_world *local)
{
    uint32_t mpi_ranks = 0;
    for (uint32_t i = 0; i < local->rank_count; i++)
        mpi_ranks += local->ranks[i].program->links_mpi;
    if (mpi_ranks >= MANY_MPI_RANKS && (local->start.flags & START_SHARE_TOPOLOGY))
        share_topology(local->daemon);
    return local->rank_count >= MANY_PMIX_CLIENTS ? start_pmix(local, true) : open_pmix(local);
}

/* A few ranks load their libraries while libpmix starts. */
struct finding *prewarm_after_ranks(struct local_world *local)
{
    return start_pmix(local, false);
}
