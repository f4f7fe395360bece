/* MPI_Comm_spawn. A request is placed at once, and waits in a queue until its nodes are ready. */
#include "launcher/world_spawn.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/spawn_beside.h"
#include "launcher/spawn_hints.h"
#include "launcher/state/exit_policy.h"

#include <stdlib.h>
#include <sys/queue.h>

struct request {
    STAILQ_ENTRY(request) others;
    struct requester requester;
    struct placement placement;
};

struct world_spawn {
    struct job *job;
    STAILQ_HEAD(, request) requests;
    struct list keys_warned_of;
};

struct world_spawn *world_spawn_create(struct job *job)
{
    struct world_spawn *spawn = memory_new(1, sizeof *spawn);
    spawn->job = job;
    STAILQ_INIT(&spawn->requests);
    return spawn;
}

/* Children start where their parent did, with its environment, unless it says otherwise. */
static int inherit(struct world_spawn *spawn, struct world *world, struct error *error)
{
    struct job *job = spawn->job;
    const struct rank_table *parents = rank_table_named(job, world->parent);
    if (!parents || world->parent_rank >= parents->world.size)
        return error_set(error, "the request names no parent");
    const struct app *parent = rank_table_app_of(&parents->ranks[world->parent_rank]);
    for (struct app *app = world->apps; app < world->apps + world->app_count; app++) {
        spawn_hints_apply(app, parent, &job->forwarding.variables);
        if (spawn_hints_check_required(app, error) < 0)
            return -1;
        job_note(job, NULL, spawn_hints_warn(app, &spawn->keys_warned_of));
        if (spawn_beside_resolve(job, app, error) < 0)
            return -1;
    }
    return 0;
}

/* Only a warning: the MPI library decides whether the error is fatal. */
static void refuse(struct job *job, struct request *request, const struct error *error)
{
    job_note(job, job->nodes[request->requester.node].host->name,
             finding_as_warning(finding_create(STAGE_RUN, FINDING_SPAWN_REFUSED, "",
                                               "cannot do MPI_Comm_spawn: %s", error->text)));
    job_say_warnings(job);
    exchange_answer(job->parts.exchange, request->requester,
                    (struct wireup){.kind = WIREUP_REFUSED});
    world_clear(&request->placement.world);
    free(request);
}

void world_spawn_request(struct world_spawn *spawn, struct requester requester,
                         const struct wireup *wireup)
{
    struct job *job = spawn->job;
    struct request *request = memory_new(1, sizeof *request);
    request->requester = requester;
    struct world *world = &request->placement.world;
    struct unpack in = unpack_buffer(&wireup->data);
    struct error error = {"the request is malformed"};
    world_unpack(&in, world);
    if (in.failed || inherit(spawn, world, &error) < 0 ||
        plan_place_spawn(&job->plan, &request->placement, requester.node, &error) < 0) {
        refuse(job, request, &error);
        return;
    }
    trace_event(job->parts.trace, requester.node, "rank %u spawns %u ranks of %s",
                world->parent_rank, world->size, world->apps[0].argv.items[0]);
    job_note_plan_warnings(job);
    STAILQ_INSERT_TAIL(&spawn->requests, request, others);
    for (uint32_t rank = 0; rank < world->size && !job->doomed; rank++)
        if (job->nodes[world->node_of[rank]].state == NODE_UNUSED)
            node_enqueue(&job->nodes[world->node_of[rank]]);
    job_advance(job);
}

/* A parent that hands its children a port then waits on it. */
static bool parent_waits(const struct world *world)
{
    const char *port = environment_get(&world->apps[0].environment, "OMPI_PARENT_PORT");
    return world->preset.count > 0 || (port && *port);
}

void world_spawn_advance(struct world_spawn *spawn, const struct world_start *common,
                         struct ship *ship)
{
    struct job *job = spawn->job;
    if (STAILQ_EMPTY(&spawn->requests) || job_is_starting_nodes(job) || job->doomed)
        return;
    if (ship)
        ship_start(ship);
    while (!STAILQ_EMPTY(&spawn->requests) && job->phase == JOB_RUNNING &&
           job->nodes_preparing == 0 && !job->doomed) {
        struct request *request = STAILQ_FIRST(&spawn->requests);
        STAILQ_REMOVE_HEAD(&spawn->requests, others);
        struct rank_table *table = world_start(common, &request->placement);
        if (parent_waits(&table->world))
            exit_policy_expect_all(table);
        struct wireup answer = {.kind = WIREUP_GRANTED};
        list_add(&answer.words, table->world.name);
        exchange_answer(job->parts.exchange, request->requester, answer);
        job_say_warnings(job);
        free(request);
    }
}
