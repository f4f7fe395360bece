/* Work that is done ahead of time. docs/performance.md has the measurements behind it. */
#include "daemon/head_start.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "daemon/cargo.h"
#include "daemon/rank_environment.h"
#include "daemon/topology.h"
#include "diagnose/inquiry.h"

#include <stdlib.h>

enum {
    /* From here on, libpmix's shared-memory store saves more than starting it first costs. */
    MANY_PMIX_CLIENTS = 16,
    /* From here on, discovering the topology once beats every rank doing it. */
    MANY_DISCOVERERS = 2,
};

static struct {
    bool expects_pmix;
    char *topology_file; /* NULL if it is not shared */
} head_start;

static bool examine_program(const struct local_world *local, const struct app *app)
{
    struct list environment = rank_environment_base(local, app);
    struct list needed = {0};
    char *path = cargo_find_program(local, app, &environment);
    if (path)
        inquiry_needed_libraries(path, &needed);
    bool links_mpi = false;
    for (size_t i = 0; i < needed.count; i++) {
        const char *name = needed.items[i];
        links_mpi |= text_matches(name, "libmpi.* libmpi_* libmpich* libmpifort*");
        const bool is_open_mpi = text_starts(name, "libmpi") && text_ends(name, ".so.40");
        head_start.expects_pmix |= is_open_mpi || text_starts(name, "libpmix.");
    }
    free(path);
    list_clear(&needed);
    list_clear(&environment);
    return links_mpi;
}

static void share_topology(const struct local_world *local)
{
    const struct orders *orders = &local->daemon->orders;
    if (head_start.topology_file || !*orders->private_directory ||
        environment_get(&orders->environment, "HWLOC_XMLFILE") ||
        environment_get(&orders->environment, "HWLOC_SYNTHETIC"))
        return;
    head_start.topology_file = text_join_path(orders->private_directory, "topology.xml");
    if (topology_export(head_start.topology_file) < 0)
        text_replace(&head_start.topology_file, NULL);
}

static struct finding *start_pmix(const struct local_world *local, bool many_clients)
{
    struct error error;
    if (!head_start.expects_pmix || !(local->start.flags & START_OFFER_PMIX) ||
        server_start(many_clients, &error) == 0)
        return NULL;
    return finding_create("daemon", "pmix-failed", "libpmix", "%s", error.text);
}

struct finding *head_start_before_ranks(struct local_world *local)
{
    uint32_t mpi_ranks = 0;
    for (struct rank *rank = local->ranks; rank < local->ranks + local->rank_count; rank++) {
        const bool same_app = rank > local->ranks && rank[-1].app == rank->app;
        rank->links_mpi = same_app ? rank[-1].links_mpi : examine_program(local, rank->app);
        mpi_ranks += rank->links_mpi;
    }
    if (mpi_ranks >= MANY_DISCOVERERS && (local->start.flags & START_SHARE_TOPOLOGY))
        share_topology(local);
    return local->rank_count >= MANY_PMIX_CLIENTS ? start_pmix(local, true) : NULL;
}

/* A few ranks load their libraries while libpmix starts. */
struct finding *head_start_after_ranks(struct local_world *local)
{
    return start_pmix(local, false);
}

void head_start_add_variables(const struct rank *rank, struct list *defaults)
{
    if (!head_start.topology_file || !rank->links_mpi)
        return;
    list_format(defaults, "HWLOC_XMLFILE=%s", head_start.topology_file);
    list_add(defaults, "HWLOC_THISSYSTEM=1");
    /* hwloc would load these, and all that they need, although a file leaves them nothing to do. */
    list_add(defaults, "HWLOC_PLUGINS_BLACKLIST=hwloc_gl,hwloc_opencl,hwloc_pci,hwloc_xml_libxml");
}
