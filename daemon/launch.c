/* Starts this node's ranks. */
#include "daemon/launch.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/thread.h"
#include "daemon/cargo.h"
#include "daemon/descriptors.h"
#include "daemon/head_start.h"
#include "daemon/input.h"
#include "daemon/output.h"
#include "daemon/pmi_host.h"
#include "daemon/rank_environment.h"
#include "daemon/ranks.h"
#include "daemon/topology.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define LONGEST_TURN 0.05
#define LOOK_AGAIN_WHILE_PAUSED 0.2

enum { RANKS_FOR_A_THREAD = 8, MOST_THREADS = 4 };

struct launch {
    struct local_world *local;
    struct spawn_limit limits[START_LIMIT_COUNT];
    struct watch *next_turn;
    double turn_ends_at;
    /* During a turn, whoever holds the lock may do all that the loop's thread may. */
    pthread_mutex_t lock;
    uint32_t next_rank;
    struct finding *failure;
};

/* All that one rank's process needs, made ready before it is forked. */
struct birth {
    struct rank *rank;
    struct list environment;
    char *path; /* NULL if the rank cannot start */
    cpu_set_t *cpus;
    struct spawn spawn;
};

static void create_ranks(struct local_world *local)
{
    const struct world *world = &local->world;
    const uint32_t node = local->daemon->orders.node;
    uint32_t count = 0;
    for (uint32_t number = 0; number < world->size; number++)
        count += world->node_of[number] == node;
    local->ranks = memory_new(count, sizeof *local->ranks);
    for (uint32_t number = 0; number < world->size; number++) {
        if (world->node_of[number] != node)
            continue;
        const uint32_t at = local->rank_count++;
        local->ranks[at] = (struct rank){
            .local = local,
            .number = number,
            .local_number = at,
            .app = &world->apps[world_app_of(world, number)],
            .cpus = at < local->start.bindings.count ? local->start.bindings.items[at] : "",
            .pmi_fd = -1,
            .outputs = {{.fd = -1}, {.fd = -1}}};
    }
    local->daemon->unended_ranks += count;
    local->oversubscribed = local->daemon->unended_ranks > topology_usable_cpus();
}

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
    if (input_connect(rank, &fds[STDIN_FILENO]) < 0 ||
        output_connect(rank, STREAM_STDOUT, &fds[STDOUT_FILENO]) < 0 ||
        output_connect(rank, STREAM_STDERR, &fds[STDERR_FILENO]) < 0)
        return -1;
    return offers_pmi ? pmi_host_connect(rank, &fds[RANK_PMI_FD]) : 0;
}

static void prepare(const struct launch *launch, struct birth *birth)
{
    struct rank *rank = birth->rank;
    birth->cpus = topology_cpu_set(rank->cpus);
    birth->spawn = (struct spawn){.argv = rank->app->argv.items,
                                  .environment = birth->environment.items,
                                  .directory = cargo_working_directory(rank->local, rank->app),
                                  .descriptors = {SPAWN_DEV_NULL, -1, -1, -1},
                                  .cpus = birth->cpus,
                                  .limits = launch->limits,
                                  .limit_count = START_LIMIT_COUNT};
    if (connect_streams(rank, &birth->spawn) < 0)
        rank->spawn_failure = (struct spawn_failure){SPAWN_STEP_FORK, errno};
    else if (!(birth->path = cargo_find_program(rank->local, rank->app, &birth->environment)))
        rank->spawn_failure = (struct spawn_failure){SPAWN_STEP_EXEC, ENOENT};
    birth->spawn.path = birth->path;
}

static bool has_ranks_left(const struct launch *launch)
{
    return !launch->failure && launch->next_rank < launch->local->rank_count &&
           launch->local->ranks[launch->next_rank].state == RANK_NEW;
}

/* Its rank is NULL if there is none to start in this turn. */
static struct birth take_next(struct launch *launch)
{
    struct birth birth = {0};
    pthread_mutex_lock(&launch->lock);
    if (has_ranks_left(launch) && clock_now() < launch->turn_ends_at) {
        struct rank *rank = &launch->local->ranks[launch->next_rank];
        launch->failure = rank_environment_build(rank, &birth.environment);
        if (!launch->failure) {
            launch->next_rank++;
            birth.rank = rank;
            prepare(launch, &birth);
        }
    }
    pthread_mutex_unlock(&launch->lock);
    return birth;
}

/* Runs on several threads at once. */
static void fork_ranks(void *launch)
{
    for (struct birth birth; (birth = take_next(launch)).rank;) {
        if (birth.path)
            birth.rank->pid = spawn_start(&birth.spawn, &birth.rank->spawn_failure);
        for (int i = 0; i < birth.spawn.descriptor_count; i++)
            file_close(&birth.spawn.descriptors[i]);
        list_clear(&birth.environment);
        free(birth.path);
        CPU_FREE(birth.cpus);
    }
}

static void take_turn(struct launch *launch)
{
    struct local_world *local = launch->local;
    const uint32_t first = launch->next_rank;
    launch->turn_ends_at = clock_now() + LONGEST_TURN;
    thread_run_together(fork_ranks, launch,
                        MIN(1 + local->rank_count / RANKS_FOR_A_THREAD, MOST_THREADS));
    for (uint32_t i = first; i < launch->next_rank; i++)
        ranks_note_start(&local->ranks[i]);
}

static void conclude(struct launch *launch)
{
    struct local_world *local = launch->local;
    if (!launch->failure && launch->next_rank == local->rank_count)
        launch->failure = head_start_after_ranks(local);
    daemon_report(local->daemon, launch->failure);
    for (uint32_t i = 0; i < local->rank_count; i++)
        ranks_cancel(&local->ranks[i]);
    loop_destroy(&launch->next_turn);
    free(launch);
}

static void advance(void *context)
{
    struct launch *launch = context;
    const bool is_paused = launch->local->daemon->launcher_is_paused;
    if (!is_paused)
        take_turn(launch);
    if (has_ranks_left(launch))
        loop_start_after(launch->next_turn, is_paused ? LOOK_AGAIN_WHILE_PAUSED : 0);
    else
        conclude(launch);
}

static struct finding *make_ready(struct local_world *local)
{
    output_prepare(local);
    struct finding *failure = descriptors_reserve(local->daemon, DESCRIPTORS_PLAIN);
    if (!failure)
        failure = head_start_before_ranks(local);
    if (!failure && server_is_started())
        failure = descriptors_reserve(local->daemon, DESCRIPTORS_WITH_PMIX);
    return failure;
}

void launch_ranks(struct local_world *local)
{
    create_ranks(local);
    pmi_host_add_world(local);
    if (local->rank_count == 0)
        return;
    struct launch *launch = memory_new(1, sizeof *launch);
    *launch = (struct launch){.local = local,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .next_turn = loop_timer(advance, launch)};
    choose_limits(&local->start, launch->limits);
    launch->failure = make_ready(local);
    advance(launch);
}
