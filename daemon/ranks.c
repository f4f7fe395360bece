/* Signals this node's ranks, and reports their ends. */
#include "daemon/ranks.h"

#include "common/memory.h"
#include "daemon/ending.h"
#include "daemon/pmi_host.h"
#include "daemon/postmortem.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#define STOP_GRACE 2.0
#define LOOK_INTERVAL 0.1

/* The longest doubt must end before the launcher gives up on ranks that it has stopped. */
enum { RANKS_PER_LOOK = 16, MOST_LOOKS = 60 };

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
    if (rank->pid == 0)
        ending |= ENDING_NEVER_STARTED;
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
    rank->local->daemon->unended_ranks--;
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

void ranks_note_start(struct rank *rank)
{
    if (rank->pid <= 0) {
        report_end(rank, W_EXITCODE(STATUS_CANNOT_EXECUTE, 0));
        return;
    }
    rank->state = RANK_RUNNING;
    rank->local->daemon->running_ranks++;
    loop_on_child(rank->pid, on_rank_ended, rank);
    daemon_trace(rank->local->daemon, "rank %u starts: %s", rank->number, rank->app->argv.items[0]);
}

void ranks_cancel(struct rank *rank)
{
    if (rank->state != RANK_NEW)
        return;
    rank->stopped_by_us = true;
    report_end(rank, 0);
}

/* It is not our child, so its id may have gone to a stranger. */
static void signal_frozen(const struct rank *rank, int number)
{
    if (getpgid(rank->frozen) == rank->pid)
        kill(rank->frozen, number);
}

static void signal_rank(struct rank *rank, void *signal_number)
{
    const int number = *(int *)signal_number;
    if (rank->state != RANK_RUNNING)
        return;
    if (rank->frozen && number != SIGKILL)
        signal_frozen(rank, SIGKILL);
    else if (kill(-rank->pid, number) < 0)
        kill(rank->pid, number); /* it has left its group */
}

void ranks_freeze(struct rank *rank)
{
    rank->frozen = rank->pmi_speaker;
    if (rank->frozen)
        signal_frozen(rank, SIGSTOP);
}

void ranks_signal(struct daemon *daemon, int signal_number)
{
    ranks_for_each(daemon, signal_rank, &signal_number);
}

/* A rank that is dead but not yet reaped did not die of our signal. */
static void mark_stopped(struct rank *rank, void *unused)
{
    (void)unused;
    ranks_cancel(rank);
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
