/* Starts this node's ranks, signals them, and reports their ends. */
#include "daemon/ranks.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/cargo.h"
#include "daemon/ending.h"
#include "daemon/head_start.h"
#include "daemon/input.h"
#include "daemon/output.h"
#include "daemon/pmi_host.h"
#include "daemon/postmortem.h"
#include "daemon/rank_environment.h"
#include "daemon/topology.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>

#define STOP_GRACE 2.0
#define LOOK_INTERVAL 0.1

/* The longest doubt must end before the launcher gives up on ranks that it has stopped. */
enum { RANKS_PER_LOOK = 16, MOST_LOOKS = 60 };

/* For each rank: two pipes and a PMI socket. The rest is for the daemon itself. */
enum { DESCRIPTORS_PER_RANK = 3, SPARE_DESCRIPTORS = 48 };

void ranks_for_each(struct daemon *daemon, void (*visit)(struct rank *rank, void *context),
                    void *context)
{
    for (uint32_t i = 0; i < daemon->world_count; i++)
        for (uint32_t k = 0; k < daemon->worlds[i]->rank_count; k++)
            visit(&daemon->worlds[i]->ranks[k], context);
}

static uint32_t classify_ending(const struct rank *rank)
{
    uint32_t ending = rank->links_mpi ? ENDING_LINKS_MPI : 0;
    if (rank->progress == PROGRESS_NOT_JOINED)
        ending |= ENDING_NEVER_JOINED;
    if (rank->progress == PROGRESS_FINALIZED)
        ending |= ENDING_FINALIZED;
    if (rank->stopped_by_us)
        ending |= ENDING_STOPPED;
    else if (rank->wait_status != 0 || rank->progress == PROGRESS_JOINED)
        ending |= ENDING_FAILED;
    return ending;
}

/* The launcher hears at once, so that it knows which rank failed first. The reason follows. */
static void report_end(struct rank *rank, int wait_status)
{
    rank->state = RANK_ENDED;
    rank->wait_status = wait_status;
    pmi_host_disconnect(rank);
    const uint32_t ending = classify_ending(rank);
    struct buffer body = daemon_about_rank(rank);
    pack_u32(&body, (uint32_t)wait_status);
    pack_u32(&body, ending);
    link_send(rank->local->daemon->link, MESSAGE_EXITED, &body);
    if (ending & ENDING_FAILED)
        postmortem_examine(rank);
}

/* A PMIx client waits only 2 s for its finalize to be acknowledged. On a crowded node it can be
 * gone before libpmix has read that message, so the verdict waits for libpmix to catch up. */
struct doubt {
    struct rank *rank;
    uint32_t looks_left;
    struct watch *timer;
};

static void look_for_finalize(void *context)
{
    struct doubt *doubt = context;
    if (doubt->rank->progress == PROGRESS_JOINED && doubt->looks_left-- > 0) {
        loop_start_after(doubt->timer, LOOK_INTERVAL);
        return;
    }
    report_end(doubt->rank, 0);
    loop_destroy(&doubt->timer);
    free(doubt);
}

static void report_end_once_sure(struct rank *rank)
{
    struct doubt *doubt = memory_new(1, sizeof *doubt);
    *doubt = (struct doubt){rank, MIN(rank->local->rank_count / RANKS_PER_LOOK, MOST_LOOKS),
                            loop_timer(look_for_finalize, doubt)};
    rank->state = RANK_ENDED;
    look_for_finalize(doubt);
}

static void on_rank_ended(void *context, int wait_status)
{
    struct rank *rank = context;
    rank->local->daemon->running_ranks--;
    if (wait_status == 0 && rank->progress == PROGRESS_JOINED && !rank->stopped_by_us)
        report_end_once_sure(rank);
    else
        report_end(rank, wait_status);
    ending_advance(rank->local->daemon);
}

/* The launcher's soft limits, as far as this node's hard limits allow. */
static void choose_limits(const struct start *start, struct spawn_limit *limits)
{
    for (int i = 0; i < START_LIMIT_COUNT; i++) {
        limits[i].resource = start_limit_resources[i];
        getrlimit(limits[i].resource, &limits[i].value);
        const rlim_t most = limits[i].value.rlim_max;
        limits[i].value.rlim_cur = start->limits[i] < most ? start->limits[i] : most;
    }
}

static pid_t spawn_rank(struct rank *rank, const struct list *environment, struct spawn spawn)
{
    const char *directory = cargo_working_directory(rank->local, rank->app);
    char *path = cargo_find_program(rank->local, rank->app, environment);
    cpu_set_t *cpus = topology_cpu_set(rank->cpus);
    struct spawn_limit limits[START_LIMIT_COUNT];
    choose_limits(&rank->local->start, limits);
    spawn.path = path;
    spawn.argv = rank->app->argv.items;
    spawn.environment = environment->items;
    spawn.directory = directory;
    spawn.cpus = cpus;
    spawn.limits = limits;
    spawn.limit_count = START_LIMIT_COUNT;
    rank->spawn_failure = (struct spawn_failure){SPAWN_STEP_EXEC, ENOENT};
    const pid_t pid = path ? spawn_start(&spawn, &rank->spawn_failure) : -1;
    CPU_FREE(cpus);
    free(path);
    return pid;
}

static void start_rank(struct rank *rank, const struct list *environment)
{
    const bool offers_pmi = rank->local->start.flags & START_OFFER_PMI;
    struct spawn spawn = {.descriptor_count = offers_pmi ? RANK_PMI_FD + 1 : RANK_PMI_FD,
                          .descriptors = {SPAWN_DEV_NULL, -1, -1, -1}};
    int *fds = spawn.descriptors;
    if (input_connect(rank, &fds[0]) < 0 || output_connect(rank, STREAM_STDOUT, &fds[1]) < 0 ||
        output_connect(rank, STREAM_STDERR, &fds[2]) < 0 ||
        (offers_pmi && pmi_host_connect(rank, &fds[RANK_PMI_FD]) < 0))
        rank->spawn_failure = (struct spawn_failure){SPAWN_STEP_FORK, errno};
    else
        rank->pid = spawn_rank(rank, environment, spawn);
    for (int i = 0; i < spawn.descriptor_count; i++)
        file_close(&fds[i]);
    if (rank->pid <= 0) {
        report_end(rank, W_EXITCODE(STATUS_CANNOT_EXECUTE, 0));
        return;
    }
    rank->state = RANK_RUNNING;
    rank->local->daemon->running_ranks++;
    loop_on_child(rank->pid, on_rank_ended, rank);
    daemon_trace(rank->local->daemon, "rank %u starts: %s", rank->number, rank->app->argv.items[0]);
}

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
    local->oversubscribed = local->daemon->running_ranks + count > topology_usable_cpus();
}

static struct finding *check_descriptors(const struct local_world *local)
{
    const rlim_t limit = spawn_raise_limit(RLIMIT_NOFILE);
    const uint32_t ranks = local->daemon->running_ranks + local->rank_count;
    const uint32_t needed = ranks * DESCRIPTORS_PER_RANK + SPARE_DESCRIPTORS;
    if (needed <= limit)
        return NULL;
    struct finding *failure = finding_create(
        "daemon", "too-few-descriptors", "RLIMIT_NOFILE",
        "too few file descriptors: %u rank%s need about %u, and the hard limit there is %llu",
        ranks, text_plural(ranks), needed, (unsigned long long)limit);
    finding_detail(failure, "try",
                   "raise the hard limit (ulimit -Hn) there, or use fewer ranks on each node");
    return failure;
}

void ranks_start(struct local_world *local)
{
    create_ranks(local);
    pmi_host_add_world(local);
    if (local->rank_count == 0)
        return;
    struct finding *failure = check_descriptors(local);
    if (!failure) {
        output_prepare(local);
        postmortem_prepare();
        failure = head_start_before_ranks(local);
    }
    for (uint32_t i = 0; i < local->rank_count; i++) {
        struct rank *rank = &local->ranks[i];
        struct list environment = {0};
        if (!failure)
            failure = rank_environment_build(rank, &environment);
        if (!failure)
            start_rank(rank, &environment);
        list_clear(&environment);
        link_beat_if_due(local->daemon->link);
    }
    if (!failure)
        failure = head_start_after_ranks(local);
    if (!failure)
        return;
    daemon_report(local->daemon, failure);
    for (uint32_t i = 0; i < local->rank_count; i++) {
        if (local->ranks[i].state == RANK_NEW) {
            local->ranks[i].stopped_by_us = true;
            report_end(&local->ranks[i], 0);
        }
    }
}

static void signal_rank(struct rank *rank, void *signal_number)
{
    const int number = rank->frozen ? SIGKILL : *(int *)signal_number;
    if (rank->state == RANK_RUNNING && kill(-rank->pid, number) < 0)
        kill(rank->pid, number); /* it has left its group */
}

void ranks_freeze(struct rank *rank)
{
    signal_rank(rank, &(int){SIGSTOP});
    rank->frozen = true;
}

void ranks_signal(struct daemon *daemon, int signal_number)
{
    ranks_for_each(daemon, signal_rank, &signal_number);
}

/* A rank that is dead but not yet reaped did not die of our signal. */
static void mark_stopped(struct rank *rank, void *unused)
{
    (void)unused;
    siginfo_t info = {0};
    if (rank->state == RANK_RUNNING &&
        waitid(P_PID, (id_t)rank->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0)
        rank->stopped_by_us = true;
}

static void on_grace_over(void *daemon)
{
    ranks_signal(daemon, SIGKILL);
}

void ranks_stop(struct daemon *daemon, int signal_number)
{
    static struct watch *grace;
    ranks_for_each(daemon, mark_stopped, NULL);
    ranks_signal(daemon, signal_number);
    ranks_signal(daemon, SIGCONT);
    if (!grace)
        grace = loop_timer(on_grace_over, daemon);
    if (!loop_is_started(grace))
        loop_start_after(grace, STOP_GRACE);
}
