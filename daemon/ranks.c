/* Keeps track of this node's ranks, signals them, and reports their ends. */
#include "daemon/ranks.h"

#include "common/clock.h"
#include "common/memory.h"
#include "daemon/blocking.h"
#include "daemon/hardware.h"
#include "daemon/node_causes.h"
#include "daemon/output.h"
#include "daemon/pmi_host.h"
#include "daemon/program.h"
#include "daemon/rank_diagnosis.h"
#include "daemon/timeline.h"
#include "diagnose/origin.h"
#include "protocol/timeouts.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#define GROUP_POLL_INTERVAL 0.01

enum { RANKS_PER_POLL = 16 };

static struct watch *grace; /* from the order to stop until SIGKILL */
static bool grace_is_held;

/* The lowest from which `count` are free. */
static uint32_t find_node_ranks(const struct daemon *daemon, uint32_t count)
{
    uint32_t first = 0;
    for (uint32_t i = 0; i < daemon->world_count;) {
        const struct local_world *other = daemon->worlds[i];
        const uint32_t end = other->first_node_rank + other->rank_count;
        const bool overlaps =
            other->rank_count > 0 && first < end && other->first_node_rank < first + count;
        first = overlaps ? end : first;
        i = overlaps ? 0 : i + 1;
    }
    return first;
}

void ranks_create(struct local_world *local)
{
    const struct world *world = &local->world;
    const uint32_t node = local->daemon->bootstrap.node;
    uint32_t count = 0;
    for (uint32_t number = 0; number < world->size; number++)
        count += world->node_of[number] == node;
    local->first_node_rank = find_node_ranks(local->daemon, count);
    local->programs = memory_new(world->app_count, sizeof *local->programs);
    local->ranks = memory_new(count, sizeof *local->ranks);
    for (uint32_t number = 0; number < world->size; number++) {
        if (world->node_of[number] != node)
            continue;
        const uint32_t at = local->rank_count++;
        const uint32_t app = world_app_of(world, number);
        local->ranks[at] = (struct rank){
            .local = local,
            .number = number,
            .local_number = at,
            .app = &world->apps[app],
            .program = &local->programs[app],
            .cpus = at < local->start.bindings.count ? local->start.bindings.items[at] : ""};
    }
    local->daemon->unended_ranks += count;
    local->oversubscribed = local->daemon->unended_ranks > hardware_usable_cpus();
}

static uint32_t classify_ending(const struct rank *rank)
{
    uint32_t ending = rank->program->links_mpi ? ENDING_LINKS_MPI : 0;
    if (rank->progress == PROGRESS_NOT_JOINED)
        ending |= ENDING_NEVER_JOINED;
    if (rank->pid == 0 && !rank->spawn_failure.code)
        ending |= ENDING_NEVER_STARTED;
    if (rank->progress == PROGRESS_FINALIZED)
        ending |= ENDING_FINALIZED;
    if (rank->stopped_by_us)
        ending |= ENDING_STOPPED;
    else if (rank->wait_status != 0 || rank->progress == PROGRESS_JOINED)
        ending |= ENDING_FAILED;
    return ending;
}

static bool may_have_run_alone(const struct rank *rank)
{
    const int status = spawn_exit_status(rank->wait_status);
    return rank->progress == PROGRESS_NOT_JOINED && rank->local->world.size > 1 && rank->pid > 0 &&
           status != STATUS_CANNOT_LOAD && status != STATUS_CANNOT_EXECUTE;
}

/* The launcher hears at once, so that it knows which rank failed first. The reason follows. */
static void report_end(struct rank *rank, int wait_status)
{
    rank->state = RANK_ENDED;
    rank->wait_status = wait_status;
    rank->local->daemon->unended_ranks--;
    pmi_host_disconnect(rank);
    if (rank->pid > 0)
        timeline_add_for_rank(rank, rank->app->argv.items[0], rank->started_at);
    struct message_exited exited = {daemon_rank_id(rank),   wait_status,
                                    classify_ending(rank),  ORIGIN_UNKNOWN,
                                    rank->cpu_microseconds, rank->peak_memory_bytes};
    if ((exited.ending & ENDING_FAILED) && rank->progress == PROGRESS_JOINED) {
        char *said = rank_diagnosis_read_stderr(rank);
        exited.origin = origin_of_exit(said, wait_status);
        free(said);
    }
    link_send(rank->local->daemon->link, MESSAGE_EXITED, message_exited_pack(&exited));
    rank->end_is_told = true;
    if (exited.ending & ENDING_FAILED) {
        rank_diagnosis_examine(rank);
    } else if (!rank->aborted && rank->progress != PROGRESS_NOT_JOINED) {
        output_read_waiting(&rank->outputs[STREAM_STDERR]);
        node_causes_warn(rank);
    }
    if (rank->program->dropped_variables && may_have_run_alone(rank))
        program_warn_of_singletons(rank->local->daemon, rank->program);
}

/* A PMIx client waits only 2 s for its finalize to be acknowledged. On a crowded node it can be
 * gone before libpmix has read that message, so the report waits for libpmix to catch up. */
struct finalize_wait {
    struct rank *rank;
    uint32_t polls_left;
    struct watch *timer;
};

static void poll_for_finalize(void *context)
{
    struct finalize_wait *finalize_wait = context;
    if (finalize_wait->rank->progress == PROGRESS_JOINED && finalize_wait->polls_left-- > 0) {
        loop_start_after(finalize_wait->timer, FINALIZE_POLL_INTERVAL);
        return;
    }
    report_end(finalize_wait->rank, 0);
    loop_destroy(&finalize_wait->timer);
    free(finalize_wait);
}

static void report_end_once_sure(struct rank *rank)
{
    struct finalize_wait *finalize_wait = memory_new(1, sizeof *finalize_wait);
    *finalize_wait =
        (struct finalize_wait){rank,
                               MIN(rank->local->rank_count / RANKS_PER_POLL,
                                   (uint32_t)(FINALIZE_WAIT / FINALIZE_POLL_INTERVAL + 0.5)),
                               loop_timer(poll_for_finalize, finalize_wait)};
    rank->state = RANK_ENDED;
    poll_for_finalize(finalize_wait);
}

static void on_rank_ended(void *context, int wait_status)
{
    struct rank *rank = context;
    if (rank->state == RANK_ENDED) /* we gave up waiting for it */
        return;
    rank->local->daemon->running_ranks--;
    if (wait_status == 0 && rank->progress == PROGRESS_JOINED && !rank->stopped_by_us)
        report_end_once_sure(rank);
    else
        report_end(rank, wait_status);
    daemon_advance(rank->local->daemon);
}

/* A wrapper script dies of SIGTERM at once, while the program behind it saves its work. So a rank
 * that is being stopped lasts as long as its process group. */
static void await_group(void *context)
{
    struct rank *rank = context;
    if (rank->state == RANK_RUNNING && kill(-rank->pid, 0) == 0) {
        loop_start_after(rank->group_wait, GROUP_POLL_INTERVAL);
        return;
    }
    loop_destroy(&rank->group_wait);
    on_rank_ended(rank, rank->wait_status);
}

static void on_leader_ended(void *context, int wait_status)
{
    struct rank *rank = context;
    if (!rank->stopped_by_us) {
        on_rank_ended(rank, wait_status);
        return;
    }
    rank->wait_status = wait_status;
    rank->group_wait = loop_timer(await_group, rank);
    await_group(rank);
}

struct reaped {
    pid_t pid;
    int wait_status;
};

static void claim_reaped(struct rank *rank, void *context)
{
    const struct reaped *reaped = context;
    if (rank->state == RANK_STARTING && rank->pid == reaped->pid) {
        rank->was_reaped_early = true;
        rank->wait_status = reaped->wait_status;
    }
}

/* A quick rank can end before its thread has told the loop that it started. */
static void on_unwatched_child(void *daemon, pid_t pid, int wait_status)
{
    daemon_for_each_rank(daemon, claim_reaped, &(struct reaped){pid, wait_status});
}

pid_t *ranks_note_starting(struct rank *rank)
{
    struct daemon *daemon = rank->local->daemon;
    rank->state = RANK_STARTING;
    rank->began = clock_calendar();
    rank->started_at = clock_now();
    daemon->running_ranks++;
    loop_on_unwatched_child(on_unwatched_child, daemon);
    daemon_trace(daemon, "rank %u starts: %s", rank->number, rank->app->argv.items[0]);
    return &rank->pid;
}

void ranks_note_start(struct rank *rank, struct spawn_failure failure)
{
    if (rank->state == RANK_ENDED)
        return;
    rank->state = RANK_RUNNING;
    rank->spawn_failure = failure;
    if (!failure.code)
        daemon_trace(rank->local->daemon, "rank %u has pid %d", rank->number, rank->pid);
    if (failure.code || rank->was_reaped_early) {
        on_rank_ended(rank,
                      failure.code ? W_EXITCODE(STATUS_CANNOT_EXECUTE, 0) : rank->wait_status);
        return;
    }
    loop_on_child(rank->pid, on_leader_ended, rank);
    /* It missed any signal that came before it had a process. */
    if (rank->missed_signal && !rank->aborted)
        kill(rank->pid, rank->missed_signal);
}

void ranks_cancel(struct rank *rank)
{
    if (rank->state != RANK_NEW)
        return;
    rank->stopped_by_us = true;
    report_end(rank, 0);
}

/* Or is about to have one. */
static bool has_process(const struct rank *rank)
{
    return rank->state == RANK_RUNNING || (rank->state == RANK_STARTING && !rank->was_reaped_early);
}

static void signal_rank(struct rank *rank, void *signal_number)
{
    const int number = *(int *)signal_number;
    if (!has_process(rank))
        return;
    if (rank->pid == 0 || (rank->release && number != SIGKILL)) {
        if (!rank->stopped_by_us || number != SIGCONT)
            rank->missed_signal = number;
    } else if (rank->frozen && number != SIGKILL) {
        pmi_host_signal_frozen(rank, SIGKILL);
    } else if (kill(-rank->pid, number) < 0) {
        kill(rank->pid, number); /* it has left its group, or has none yet */
    }
}

void ranks_signal(struct daemon *daemon, int signal_number)
{
    daemon_for_each_rank(daemon, signal_rank, &signal_number);
}

/* A rank that is dead but not yet reaped did not die of our signal. */
static void mark_stopped(struct rank *rank, void *unused)
{
    (void)unused;
    ranks_cancel(rank);
    siginfo_t info = {0};
    if (has_process(rank) &&
        (rank->pid == 0 ||
         (waitid(P_PID, (id_t)rank->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
          (info.si_pid == 0 || info.si_code == CLD_TRAPPED))))
        rank->stopped_by_us = true;
}

/* The shutdown will name its process, as it does any that is left. */
static void give_up_on(struct rank *rank, void *unused)
{
    (void)unused;
    if (!has_process(rank))
        return;
    rank->local->daemon->gave_up_on_ranks = true;
    rank->stopped_by_us = true;
    on_rank_ended(rank, W_EXITCODE(0, SIGKILL));
}

static void on_release_overdue(void *daemon)
{
    daemon_for_each_rank(daemon, give_up_on, NULL);
}

static void on_grace_over(void *daemon)
{
    static struct watch *release;
    ranks_signal(daemon, SIGKILL);
    if (!release)
        release = loop_timer(on_release_overdue, daemon);
    if (!loop_is_started(release))
        loop_start_after(release, RELEASE_TIMEOUT);
}

static void start_grace(struct daemon *daemon)
{
    grace_is_held = false;
    if (!grace)
        grace = loop_timer(on_grace_over, daemon);
    if (!loop_is_started(grace))
        loop_start_after(grace, daemon->bootstrap.kill_after_ms / 1000.0);
}

void ranks_note_pause(struct daemon *daemon)
{
    if (daemon->launcher_is_paused) {
        grace_is_held |= loop_is_started(grace);
        loop_stop(grace);
    } else if (grace_is_held) {
        start_grace(daemon);
    }
}

void ranks_stop(struct daemon *daemon, int signal_number)
{
    blocking_warn_of_slow_calls();
    daemon_for_each_rank(daemon, mark_stopped, NULL);
    ranks_signal(daemon, signal_number);
    ranks_signal(daemon, SIGCONT);
    start_grace(daemon);
}
