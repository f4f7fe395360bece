/* MPI_Comm_spawn. */
#include "launcher/wireup/dynamic.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/report/report_text.h"
#include "launcher/roster.h"
#include "launcher/ship/ship.h"
#include "launcher/trace.h"

#include <stdlib.h>
#include <sys/queue.h>

/* Open MPI passes its settings on, but the parent's daemon chose these for the parent's node. If
 * the user set them, the children have them from the job. */
#define NODE_SETTINGS                                                                              \
    "OMPI_MCA_btl_vader_backing_directory OMPI_MCA_btl_sm_backing_directory "                      \
    "OMPI_MCA_osc_sm_backing_directory OMPI_MCA_osc_rdma_backing_directory "                       \
    "OMPI_MCA_mpi_oversubscribe OMPI_MCA_orte_bound_at_launch"

struct request {
    STAILQ_ENTRY(request) others;
    struct asker asker;
    struct placement placement;
};

static STAILQ_HEAD(, request) requests = STAILQ_HEAD_INITIALIZER(requests);

/* Children start where their parent did, with its environment, unless it says otherwise. */
static int inherit(const struct job *job, struct world *world, struct error *error)
{
    const struct roster *parents = roster_named(job, world->parent);
    if (!parents || world->parent_rank >= parents->world.size)
        return error_set(error, "the request names no parent");
    const struct app *parent = roster_app_of(&parents->members[world->parent_rank]);
    for (struct app *app = world->apps; app < world->apps + world->app_count; app++) {
        struct list environment = {0};
        list_extend(&environment, parent->environment.items);
        environment_remove_matching(&app->environment, NODE_SETTINGS);
        environment_overlay(&environment, &app->environment);
        list_clear(&app->environment);
        app->environment = environment;
        text_replace(&app->directory, *app->directory
                                          ? text_join_path(parent->directory, app->directory)
                                          : text_copy(parent->directory));
    }
    return 0;
}

/* Only a warning: the MPI library decides whether the error is fatal. */
static void refuse(struct request *request, const struct error *error)
{
    struct node *node = request->asker.node;
    job_note(node->job, node,
             finding_as_warning(finding_create("run", "spawn-refused", "",
                                               "cannot do MPI_Comm_spawn: %s", error->text)));
    report_text_say_warnings(&node->job->report);
    exchange_answer(request->asker, &(struct wireup){.kind = WIREUP_REFUSED});
    world_clear(&request->placement.world);
    free(request);
}

void dynamic_spawn(struct asker asker, struct wireup *wireup)
{
    struct job *job = asker.node->job;
    struct request *request = memory_new(1, sizeof *request);
    request->asker = asker;
    struct world *world = &request->placement.world;
    struct unpack in = unpack_buffer(&wireup->data);
    struct error error = {"the request is malformed"};
    world_unpack(&in, world);
    if (in.failed || inherit(job, world, &error) < 0 ||
        plan_place_spawn(&job->plan, &request->placement, &error) < 0) {
        refuse(request, &error);
        return;
    }
    trace(asker.node, "rank %u spawns %u ranks of %s", world->parent_rank, world->size,
          world->apps[0].argv.items[0]);
    job_note_plan_warnings(job);
    STAILQ_INSERT_TAIL(&requests, request, others);
    for (uint32_t rank = 0; rank < world->size && !job->doomed; rank++)
        if (job->nodes[world->node_of[rank]].state == NODE_UNUSED)
            node_set_state(&job->nodes[world->node_of[rank]], NODE_QUEUED);
    job_advance(job);
}

/* A parent that hands its children a port then waits on it. */
static bool parent_waits(const struct world *world)
{
    const char *port = environment_get(&world->apps[0].environment, "OMPI_PARENT_PORT");
    return world->preset.count > 0 || (port && *port);
}

void dynamic_advance(struct job *job)
{
    if (STAILQ_EMPTY(&requests) || job_is_starting_nodes(job) || job->doomed)
        return;
    if (job->options.ship)
        ship_start(job);
    while (!STAILQ_EMPTY(&requests) && job->phase == JOB_RUNNING && job->nodes_preparing == 0 &&
           !job->doomed) {
        struct request *request = STAILQ_FIRST(&requests);
        STAILQ_REMOVE_HEAD(&requests, others);
        struct error error;
        struct roster *roster = roster_start(job, &request->placement, &error);
        if (roster) {
            roster->someone_waits = parent_waits(&roster->world);
            struct wireup answer = {.kind = WIREUP_GRANTED};
            list_add(&answer.words, roster->world.name);
            exchange_answer(request->asker, &answer);
            report_text_say_warnings(&job->report);
        } else {
            job_note(job, NULL, finding_create("run", "spawn-refused", "", "%s", error.text));
        }
        free(request);
    }
}
