/* A rank's environment. */
#include "daemon/rank_environment.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/network_host.h"
#include "daemon/ship_receive.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* These replace any value that the job's environment has. */
static void add_identity(const struct rank *rank, struct list *facts)
{
    list_format(facts, "MINIRUN_RANK=%u", rank->number);
    list_format(facts, "MINIRUN_LOCAL_RANK=%u", rank->local_number);
    if (rank->local->start.flags & START_OFFER_PMI) {
        list_format(facts, "PMI_RANK=%u", rank->number);
        list_format(facts, "MPI_LOCALRANKID=%u", rank->local_number);
    }
    if (rank->local->start.flags & START_OFFER_PMIX) {
        list_format(facts, "OMPI_COMM_WORLD_RANK=%u", rank->number);
        list_format(facts, "OMPI_COMM_WORLD_LOCAL_RANK=%u", rank->local_number);
        list_format(facts, "OMPI_COMM_WORLD_NODE_RANK=%u",
                    rank->local->first_node_rank + rank->local_number);
    }
}

static void add_world_description(const struct local_world *local, struct list *facts)
{
    const uint32_t size = local->world.size;
    list_format(facts, "MINIRUN_SIZE=%u", size);
    list_format(facts, "MINIRUN_LOCAL_SIZE=%u", local->rank_count);
    if (local->start.flags & START_OFFER_PMI) {
        list_format(facts, "PMI_FD=%d", RANK_PMI_FD);
        list_format(facts, "PMI_SIZE=%u", size);
        list_format(facts, "MPI_LOCALNRANKS=%u", local->rank_count);
        if (*local->world.parent)
            list_add(facts, "PMI_SPAWNED=1");
    }
    if (local->start.flags & START_OFFER_PMIX) {
        list_format(facts, "OMPI_COMM_WORLD_SIZE=%u", size);
        list_format(facts, "OMPI_COMM_WORLD_LOCAL_SIZE=%u", local->rank_count);
        list_format(facts, "OMPI_UNIVERSE_SIZE=%u", local->world.universe_size);
    }
}

/* Open MPI 4 fills MPI_INFO_ENV from these. */
static void add_app_description(const struct rank *rank, struct list *facts)
{
    const struct world *world = &rank->local->world;
    struct buffer firsts = {0};
    struct buffer counts = {0};
    for (uint32_t i = 0, first = 0; i < world->app_count; first += world->apps[i++].count) {
        buffer_format(&firsts, "%s%u", i ? " " : "", first);
        buffer_format(&counts, "%s%u", i ? " " : "", world->apps[i].count);
    }
    list_format(facts, "OMPI_NUM_APP_CTX=%u", world->app_count);
    list_format(facts, "OMPI_FIRST_RANKS=%s", buffer_text(&firsts));
    list_format(facts, "OMPI_APP_CTX_NUM_PROCS=%s", buffer_text(&counts));
    list_format(facts, "OMPI_MCA_initial_wdir=%s", rank->program->directory);
    buffer_clear(&firsts);
    buffer_clear(&counts);
}

static void add_open_mpi_defaults(const struct rank *rank, struct list *defaults)
{
    const struct local_world *local = rank->local;
    /* Without this, Open MPI 4 ignores the server and runs each rank as a job of its own. */
    list_add(defaults, "OMPI_MCA_schizo=ompi");
    /* Omni-Path's PSM2 refuses to start without a key that is the same throughout the job. */
    const char *job = local->daemon->worlds[0]->world.name;
    list_format(defaults, "OMPI_MCA_orte_precondition_transports=%.16s-%.16s", job, job);
    if (local->start.flags & START_RAISE_DEATHS)
        list_add(defaults, "OMPI_MCA_mpi_ft_enable=1");
    if (local->oversubscribed)
        list_add(defaults, "OMPI_MCA_mpi_oversubscribe=1");
    /* For unbound ranks too, or Open MPI 4 binds itself in MPI_Init as its parameters say. */
    list_add(defaults, "OMPI_MCA_orte_bound_at_launch=1");
    /* Its libpmix crashes if the user has no home at all. */
    const struct bootstrap *bootstrap = &local->daemon->bootstrap;
    if (!environment_get(&bootstrap->environment, "HOME") && !getpwuid(geteuid()))
        list_format(defaults, "HOME=%s",
                    *bootstrap->private_directory ? bootstrap->private_directory : "/");
    static const char *const users_of_shared_memory[] = {"btl_vader", "btl_sm", "osc_sm",
                                                         "osc_rdma"};
    const char *directory = bootstrap->shared_memory_directory;
    for (size_t i = 0; *directory && i < COUNT_OF(users_of_shared_memory); i++)
        list_format(defaults, "OMPI_MCA_%s_backing_directory=%s", users_of_shared_memory[i],
                    directory);
}

/* Advice to the MPI library. The user's own settings win. */
static void add_defaults(const struct rank *rank, struct list *defaults)
{
    const struct local_world *local = rank->local;
    list_extend(defaults, local->start.defaults.items);
    if (local->start.flags & START_OFFER_PMIX)
        add_open_mpi_defaults(rank, defaults);
    if (local->start.flags & START_OFFER_PMI) {
        /* MPICH 5 aborts if it is offered both protocols and not told which to take. */
        list_add(defaults, "MPIR_CVAR_PMI_VERSION=1");
        /* Only a backtrace tells a rank's own crash from a peer's on losing it, and some builds of
         * UCX print none unasked. An interpreter may need SIGSEGV for itself. */
        if (rank->program->links_mpi && !rank->program->links_pmix)
            list_add(defaults, "UCX_HANDLE_ERRORS=bt");
        if (local->oversubscribed) {
            list_add(defaults, "MPIR_CVAR_ENABLE_HEAVY_YIELD=1");
            list_add(defaults, "I_MPI_THREAD_YIELD=2");
        }
    }
    if (local->daemon->topology_file && rank->program->links_mpi &&
        !rank->program->links_old_hwloc) {
        list_format(defaults, "HWLOC_XMLFILE=%s", local->daemon->topology_file);
        list_add(defaults, "HWLOC_THISSYSTEM=1");
        /* hwloc would load these plug-ins and their libraries, although the file makes them
         * useless. */
        list_add(defaults,
                 "HWLOC_PLUGINS_BLACKLIST=hwloc_gl,hwloc_opencl,hwloc_pci,hwloc_xml_libxml");
    }
}

struct list rank_environment_base(const struct local_world *local, const struct app *app,
                                  const char *directory)
{
    struct list environment = {0};
    list_extend(&environment, local->daemon->bootstrap.environment.items);
    environment_overlay(&environment, &local->start.environment);
    environment_overlay(&environment, &app->environment);
    environment_set(&environment, "PWD", "%s", directory);
    const char *shipped = ship_receive_directory(local);
    if (shipped) {
        environment_set(&environment, "MINIRUN_SHIPPED", "%s", shipped);
        environment_prepend(&environment, "LD_LIBRARY_PATH", shipped);
    }
    return environment;
}

/* Also lists their names in a variable, so that a minirun inside the rank can leave them out. */
static void add_variables(struct list *environment, const struct list *added, const char *earlier)
{
    struct buffer names = {0};
    buffer_add(&names, earlier, strlen(earlier));
    for (size_t i = 0; i < added->count; i++) {
        buffer_separate(&names, " ");
        buffer_add(&names, added->items[i], environment_name_length(added->items[i]));
    }
    environment_overlay(environment, added);
    environment_set(environment, ADDED_VARIABLES, "%s", buffer_text(&names));
    buffer_clear(&names);
}

/* By default Slurm gives each node in turn its count from a list such as "2(x3),1". Its other
 * distributions, such as cyclic, are taken to differ from ours. */
static bool is_placed_as_by_slurm(const struct world *world, const struct list *environment)
{
    const char *distribution = environment_get(environment, "SLURM_DISTRIBUTION");
    if (distribution && !text_starts(distribution, "block"))
        return false;
    const char *counts = environment_get(environment, "SLURM_TASKS_PER_NODE");
    bool *is_used = memory_new(world->node_names.count, sizeof *is_used);
    uint32_t rank = 0;
    bool fits = counts != NULL;
    for (char *at = (char *)counts; fits && at; at = (char *)text_after(at, ",")) {
        const unsigned long count = strtoul(at, &at, 10);
        for (unsigned long nodes = text_starts(at, "(x") ? strtoul(at + 2, NULL, 10) : 1;
             fits && nodes > 0; nodes--) {
            fits = count > 0 && count <= world->size - rank && !is_used[world->node_of[rank]];
            for (unsigned long i = 0; fits && i < count; i++)
                fits = world->node_of[rank + i] == world->node_of[rank];
            if (fits)
                is_used[world->node_of[rank]] = true;
            rank += fits ? (uint32_t)count : 0;
        }
    }
    free(is_used);
    return fits && rank == world->size;
}

/* The part that is the same for all ranks of an app. */
static struct list build_common_part(const struct rank *rank)
{
    const struct local_world *local = rank->local;
    const char *private_directory = local->daemon->bootstrap.private_directory;
    struct list environment = rank_environment_base(local, rank->app, rank->program->directory);
    /* With it, Intel MPI takes us for srun, and believes Slurm's placement rather than ours. */
    if (rank->program->is_intel_mpi_in_slurm && !is_placed_as_by_slurm(&local->world, &environment))
        environment_remove_matching(&environment, "SLURM_NNODES");
    struct list added = {0};
    add_world_description(local, &added);
    if (local->start.flags & START_OFFER_PMIX)
        add_app_description(rank, &added);
    if ((local->start.flags & START_DEBUG_DLOPEN) && *private_directory) {
        list_add(&added, "LD_DEBUG=files");
        list_format(&added, "LD_DEBUG_OUTPUT=%s/" DLOPEN_LOG_NAME, private_directory);
    }
    network_host_add_variables(local, &environment, &added);
    struct list defaults = {0};
    add_defaults(rank, &defaults);
    for (size_t i = 0; i < defaults.count; i++)
        if (!environment_get(&environment, defaults.items[i]))
            list_add(&added, defaults.items[i]);
    add_variables(&environment, &added, "");
    list_clear(&defaults);
    list_clear(&added);
    return environment;
}

static const struct list *common_part(const struct rank *rank)
{
    static struct list environment;
    static struct {
        uint32_t world;
        uint32_t app;
    } built;
    const struct world *world = &rank->local->world;
    const uint32_t app = (uint32_t)(rank->app - world->apps);
    if (!environment.count || built.world != world->id || built.app != app) {
        list_clear(&environment);
        environment = build_common_part(rank);
        built.world = world->id;
        built.app = app;
    }
    return &environment;
}

struct finding *rank_environment_build(const struct rank *rank, struct list *environment)
{
    struct list own = {0};
    struct error error;
    if ((rank->local->start.flags & START_OFFER_PMIX) &&
        server_prepare_rank(&rank->local->world, rank->number, &own, &error) < 0) {
        list_clear(&own);
        return finding_create(STAGE_DAEMON, FINDING_PMIX_FAILED, "libpmix", "%s", error.text);
    }
    add_identity(rank, &own);
    if (rank->local_number < rank->local->start.rank_settings.count)
        list_split(&own, rank->local->start.rank_settings.items[rank->local_number], "\n");
    const struct list *common = common_part(rank);
    list_extend(environment, common->items);
    add_variables(environment, &own, environment_get(common, ADDED_VARIABLES));
    list_clear(&own);
    return NULL;
}
