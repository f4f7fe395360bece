/* Starts this node's ranks. */
#include "daemon/launch.h"

#include "common/file.h"
#include "common/memory.h"
#include "daemon/blocking.h"
#include "daemon/failure_stack.h"
#include "daemon/hardware.h"
#include "daemon/input.h"
#include "daemon/network_host.h"
#include "daemon/output.h"
#include "daemon/pmi_host.h"
#include "daemon/prewarm.h"
#include "daemon/program.h"
#include "daemon/rank_environment.h"
#include "daemon/ranks.h"
#include "daemon/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define PAUSE_POLL_INTERVAL 0.2

/* spawn_start waits until its child has executed, so one at a time would leave CPUs idle. */
enum { RANKS_FOR_ANOTHER_SPAWN = 8, MOST_SPAWNS_AT_ONCE = 6 };

struct launch {
    struct local_world *local;
    struct spawn_limit limits[START_LIMIT_COUNT];
    mode_t umask;
    spawn_hook *in_child;
    uint32_t next_rank;
    uint32_t spawning;
    struct watch *pause_poll;
    struct finding *failure;
};

/* All that one rank's process needs, prepared before it is forked. */
struct rank_spawn {
    struct launch *launch;
    struct rank *rank;
    struct list environment;
    cpu_set_t *cpus;
    struct spawn spawn;
    struct spawn_failure failure;
    struct blocking_call call;
};

static void advance(void *context);

/* The launcher's soft limits, as far as this node's hard limits allow. */
static void choose_limits(const struct start *start, struct spawn_limit *limits)
{
    for (int i = 0; i < START_LIMIT_COUNT; i++) {
        limits[i].resource = start_limit_resources[i];
        getrlimit(limits[i].resource, &limits[i].value);
        limits[i].value.rlim_cur = MIN(start->limits[i], limits[i].value.rlim_max);
    }
}

static int connect_streams(struct rank *rank, struct spawn *spawn)
{
    const bool offers_pmi = rank->local->start.flags & START_OFFER_PMI;
    int *fds = spawn->descriptors;
    spawn->descriptor_count = offers_pmi ? RANK_PMI_FD + 1 : RANK_PMI_FD;
    if (terminal_is_for(rank) ? terminal_connect(rank, spawn) < 0
                              : input_connect(rank, &fds[STDIN_FILENO]) < 0 ||
                                    output_connect(rank, STREAM_STDOUT, &fds[STDOUT_FILENO]) < 0 ||
                                    output_connect(rank, STREAM_STDERR, &fds[STDERR_FILENO]) < 0)
        return -1;
    return offers_pmi ? pmi_host_connect(rank, &fds[RANK_PMI_FD]) : 0;
}

/* Runs on a thread. */
static void spawn_rank(void *context)
{
    struct rank_spawn *own = context;
    if (!own->failure.code)
        spawn_start(&own->spawn, &own->failure);
    for (int i = 0; i < own->spawn.descriptor_count; i++)
        file_close(&own->spawn.descriptors[i]);
}

static void on_spawned(void *context)
{
    struct rank_spawn *own = context;
    ranks_note_start(own->rank, own->failure);
    own->launch->spawning--;
    advance(own->launch);
    list_clear(&own->environment);
    CPU_FREE(own->cpus);
    free(own);
}

static void start_next_rank(struct launch *launch)
{
    struct rank *rank = &launch->local->ranks[launch->next_rank];
    struct list environment = {0};
    launch->failure = rank_environment_build(rank, &environment);
    if (launch->failure)
        return;
    launch->next_rank++;
    launch->spawning++;
    struct rank_spawn *own = memory_new(1, sizeof *own);
    *own = (struct rank_spawn){
        .launch = launch,
        .rank = rank,
        .environment = environment,
        .cpus = hardware_cpu_set(rank->cpus),
        .call = {.work = spawn_rank,
                 .done = on_spawned,
                 .context = own,
                 .note = "it may be its interpreter or working directory that hangs"}};
    own->spawn = (struct spawn){.path = rank->program->path,
                                .argv = rank->app->argv.items,
                                .environment = environment.items,
                                .directory = rank->program->directory,
                                .descriptors = {SPAWN_DEV_NULL, -1, -1, -1},
                                .cpus = own->cpus,
                                .limits = launch->limits,
                                .limit_count = START_LIMIT_COUNT,
                                .umask = &launch->umask,
                                .in_child = launch->in_child,
                                .early_pid = ranks_note_starting(rank)};
    if (connect_streams(rank, &own->spawn) < 0)
        own->failure = (struct spawn_failure){SPAWN_STEP_FORK, errno};
    else if (!own->spawn.path)
        own->failure = (struct spawn_failure){SPAWN_STEP_EXEC, ENOENT};
    blocking_start(rank->local->daemon, &own->call, own->spawn.path ? own->spawn.path : "");
}

/* Ranks that are stopped before they start are no longer new. */
static bool has_ranks_left(const struct launch *launch)
{
    return !launch->failure && launch->next_rank < launch->local->rank_count &&
           launch->local->ranks[launch->next_rank].state == RANK_NEW;
}

static void conclude(struct launch *launch)
{
    struct local_world *local = launch->local;
    if (!launch->failure && launch->next_rank == local->rank_count)
        launch->failure = prewarm_after_ranks(local);
    daemon_report(local->daemon, launch->failure);
    for (uint32_t i = 0; i < local->rank_count; i++)
        ranks_cancel(&local->ranks[i]);
    loop_destroy(&launch->pause_poll);
    free(launch);
}

static void advance(void *context)
{
    struct launch *launch = context;
    const struct local_world *local = launch->local;
    const uint32_t most = MIN(1 + local->rank_count / RANKS_FOR_ANOTHER_SPAWN, MOST_SPAWNS_AT_ONCE);
    while (has_ranks_left(launch) && launch->spawning < most && !local->daemon->launcher_is_paused)
        start_next_rank(launch);
    if (launch->spawning > 0)
        return;
    if (has_ranks_left(launch))
        loop_start_after(launch->pause_poll, PAUSE_POLL_INTERVAL);
    else
        conclude(launch);
}

/* Called again after each look-up, until every app that has ranks here is done. */
static void look_up_programs(void *context, struct finding *failure)
{
    struct launch *launch = context;
    struct local_world *local = launch->local;
    launch->failure = failure;
    for (uint32_t i = 0; i < local->rank_count && has_ranks_left(launch); i++) {
        struct rank *rank = &local->ranks[i];
        if (!rank->program->directory) {
            program_look_up(local, rank->app, rank->program, look_up_programs, launch);
            return;
        }
    }
    if (has_ranks_left(launch))
        launch->failure = network_host_prepare(local);
    if (has_ranks_left(launch))
        launch->failure = prewarm_before_ranks(local);
    if (!launch->failure && server_is_started())
        launch->failure = daemon_reserve_descriptors(local->daemon, DESCRIPTORS_WITH_PMIX);
    advance(launch);
}

void launch_ranks(struct local_world *local)
{
    ranks_create(local);
    pmi_host_add_world(local);
    if (local->rank_count == 0)
        return;
    struct launch *launch = memory_new(1, sizeof *launch);
    *launch = (struct launch){.local = local,
                              .umask = local->daemon->bootstrap.umask,
                              .in_child = failure_stack_prepare(local),
                              .pause_poll = loop_timer(advance, launch)};
    choose_limits(&local->start, launch->limits);
    output_prepare(local);
    look_up_programs(launch, daemon_reserve_descriptors(local->daemon, DESCRIPTORS_PLAIN));
}
