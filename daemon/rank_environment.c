/* A rank's environment. */
#include "daemon/rank_environment.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/cargo.h"
#include "daemon/head_start.h"

#include <stdlib.h>
#include <string.h>

/* Facts replace whatever the job's environment says. These are the rank's own. */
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
        list_format(facts, "OMPI_COMM_WORLD_NODE_RANK=%u", rank->local_number);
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
    list_format(facts, "OMPI_MCA_initial_wdir=%s", cargo_working_directory(rank->local, rank->app));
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
    if (local->oversubscribed)
        list_add(defaults, "OMPI_MCA_mpi_oversubscribe=1");
    if (*rank->cpus)
        list_add(defaults, "OMPI_MCA_orte_bound_at_launch=1");
    static const char *const users_of_shared_memory[] = {"btl_vader", "btl_sm", "osc_sm",
                                                         "osc_rdma"};
    const char *directory = local->daemon->orders.shared_memory_directory;
    for (size_t i = 0; *directory && i < COUNT_OF(users_of_shared_memory); i++)
        list_format(defaults, "OMPI_MCA_%s_backing_directory=%s", users_of_shared_memory[i],
                    directory);
}

/* Advice to the MPI library. The user's own settings win. */
static void add_defaults(const struct rank *rank, struct list *defaults)
{
    const struct local_world *local = rank->local;
    if (local->start.flags & START_OFFER_PMIX)
        add_open_mpi_defaults(rank, defaults);
    if (local->start.flags & START_OFFER_PMI) {
        /* MPICH 5 aborts if it is offered both protocols and not told which to take. */
        list_add(defaults, "MPIR_CVAR_PMI_VERSION=1");
        if (local->oversubscribed) {
            list_add(defaults, "MPIR_CVAR_ENABLE_HEAVY_YIELD=1");
            list_add(defaults, "I_MPI_THREAD_YIELD=2");
        }
    }
    head_start_add_variables(rank, defaults);
}

struct list rank_environment_base(const struct local_world *local, const struct app *app)
{
    struct list environment = {0};
    list_extend(&environment, local->daemon->orders.environment.items);
    environment_overlay(&environment, &local->start.environment);
    environment_overlay(&environment, &app->environment);
    environment_set(&environment, "PWD", "%s", cargo_working_directory(local, app));
    cargo_add_variables(local, &environment);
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

/* All that a rank has in common with others of its app that are bound, or not, as it is. */
static struct list build_common_part(const struct rank *rank)
{
    const struct local_world *local = rank->local;
    const char *private_directory = local->daemon->orders.private_directory;
    struct list environment = rank_environment_base(local, rank->app);
    struct list added = {0};
    add_world_description(local, &added);
    if (local->start.flags & START_OFFER_PMIX)
        add_app_description(rank, &added);
    if ((local->start.flags & START_DEBUG_DLOPEN) && *private_directory) {
        list_add(&added, "LD_DEBUG=files");
        list_format(&added, "LD_DEBUG_OUTPUT=%s/" DLOPEN_LOG_NAME, private_directory);
    }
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
    static const struct rank *model;
    static struct list environment;
    if (!model || model->app != rank->app || !*model->cpus != !*rank->cpus) {
        list_clear(&environment);
        environment = build_common_part(rank);
        model = rank;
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
        return finding_create("daemon", "pmix-failed", "libpmix", "%s", error.text);
    }
    add_identity(rank, &own);
    const struct list *common = common_part(rank);
    list_extend(environment, common->items);
    add_variables(environment, &own, environment_get(common, ADDED_VARIABLES));
    list_clear(&own);
    return NULL;
}
