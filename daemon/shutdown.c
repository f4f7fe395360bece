/* How the daemon's work ends. */
#include "daemon/shutdown.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "daemon/blocking.h"
#include "daemon/input.h"
#include "daemon/output.h"
#include "daemon/queries.h"
#include "daemon/rank_diagnosis.h"
#include "daemon/ranks.h"
#include "keeper/daemon_fds.h"
#include "keeper/leftovers.h"
#include "keeper/private_directory.h"
#include "protocol/timeouts.h"
#include "rdma/rdma_client.h"
#include "stacks/tracer.h"

#include <signal.h>
#include <sys/socket.h>

#define LINGER_TICK 0.25
#define LONGEST_FILTERING 60.0 /* even if the filter goes on writing */
#define KILL_TICK 0.002

/* So much of each pipe's late output is waited for, however slowly the user reads it. */
enum { LATE_BYTES = 512 * 1024, LATE_BYTES_OF_FILTER = 1024 * 1024 * 1024 };

enum phase {
    PHASE_WORKING,
    PHASE_LINGERING,
    PHASE_KILLING,
    PHASE_DRAINING,
    PHASE_REMOVING,
    PHASE_DONE,
    PHASE_ABANDONED
};

static struct {
    enum phase phase;
    struct watch *keeper;
    struct watch *terminate;
    struct watch *linger_tick; /* it stops when lingering is over */
    struct watch *query_wait;
    double lingered;
    double lingered_for_filter;
    double silence;
    double kill_deadline;
    bool has_cleaned_up;
    struct blocking_call removal;
} state;

static void warn_of_filter(struct daemon *daemon)
{
    struct finding *warning = finding_create(
        STAGE_RUN, FINDING_OUTPUT_LOST, "",
        "a filter of a rank's output has not finished %.0f s after the job, and is killed",
        state.lingered_for_filter);
    finding_detail(warning, DETAIL_TRY, "have the rank wait for it");
    daemon_report(daemon, finding_as_warning(warning));
}

/* Time that a writer spends waiting for the user's reader does not count against it. */
static void on_linger_tick(void *daemon)
{
    const uint64_t late_bytes = output_least_held_up(daemon);
    const double filter_time = late_bytes < LATE_BYTES_OF_FILTER ? 0 : LINGER_TICK;
    state.lingered += late_bytes < LATE_BYTES ? 0 : LINGER_TICK;
    state.lingered_for_filter += filter_time;
    state.silence = output_has_flowed() ? 0 : state.silence + filter_time;
    const bool has_filter = state.lingered >= LINGER_TIME && leftovers_have_filter(input_inode());
    if (state.lingered < LINGER_TIME || (has_filter && state.silence < FILTER_LINGER_TIME &&
                                         state.lingered_for_filter < LONGEST_FILTERING))
        loop_start_after(state.linger_tick, LINGER_TICK);
    else if (has_filter && !output_is_closed())
        warn_of_filter(daemon);
    daemon_advance(daemon);
}

/* Returns whether there is nothing more to wait for. */
static bool kill_leftovers(struct daemon *daemon)
{
    if (!leftovers_kill_once(rdma_client_pid()))
        return true;
    if (clock_now() < state.kill_deadline) {
        loop_start_after(daemon->advance, KILL_TICK);
        return false;
    }
    daemon_report(daemon, leftovers_describe(rdma_client_pid()));
    return true;
}

static void remove_directories(void *context)
{
    const struct daemon *daemon = context;
    private_directory_remove_all(&daemon->bootstrap);
}

static void report_done(void *context)
{
    const struct daemon *daemon = context;
    if (state.phase != PHASE_REMOVING)
        return;
    state.phase = PHASE_DONE;
    state.has_cleaned_up = true;
    link_send(daemon->link, MESSAGE_DONE, NO_BODY);
}

/* The keeper will try again. */
static void on_removal_overdue(void *daemon, struct finding *hang)
{
    text_replace(&hang->message,
                 text_format("%s is not removed after %g s: its file system is slow or hangs",
                             hang->subject, REMOVAL_TIMEOUT));
    daemon_report(daemon, finding_as_warning(hang));
    report_done(daemon);
}

static void advance(void *context)
{
    struct daemon *daemon = context;
    if (state.phase == PHASE_LINGERING && rank_diagnosis_is_idle() &&
        (queries_are_answered() || !loop_is_started(state.query_wait)) &&
        (output_is_closed() || !loop_is_started(state.linger_tick))) {
        state.phase = PHASE_KILLING;
        tracer_end();
        loop_stop(state.linger_tick);
        state.kill_deadline =
            clock_now() + (daemon->gave_up_on_ranks ? LINGER_TICK : LEFTOVERS_TIMEOUT);
    }
    if (state.phase == PHASE_KILLING && kill_leftovers(daemon)) {
        state.phase = PHASE_DRAINING;
        output_read_to_end(daemon);
    }
    if (state.phase == PHASE_DRAINING && output_is_closed() && output_is_sent()) {
        state.phase = PHASE_REMOVING;
        state.removal = (struct blocking_call){remove_directories, report_done, on_removal_overdue,
                                               daemon, .timeout = REMOVAL_TIMEOUT};
        blocking_start(daemon, &state.removal, daemon->bootstrap.private_directory);
    }
    if (state.phase == PHASE_ABANDONED && daemon->running_ranks == 0)
        loop_quit();
}

void shutdown_finish(struct daemon *daemon)
{
    if (state.phase != PHASE_WORKING)
        return;
    state.phase = PHASE_LINGERING;
    blocking_warn_of_slow_calls();
    output_least_held_up(daemon);
    state.linger_tick = loop_timer(on_linger_tick, daemon);
    loop_start_after(state.linger_tick, LINGER_TICK);
    state.query_wait = loop_timer(advance, daemon);
    loop_start_after(state.query_wait, LAST_QUERY_TIMEOUT);
    rank_diagnosis_read_dlopen_logs(daemon);
    daemon_advance(daemon);
}

bool shutdown_has_cleaned_up(void)
{
    return state.has_cleaned_up;
}

void shutdown_abandon(struct daemon *daemon, struct finding *reason)
{
    if (state.phase != PHASE_DONE && state.phase != PHASE_ABANDONED) {
        struct buffer packed = message_findings_pack(reason);
        file_write_block(KEEPER_FD, &packed);
        buffer_clear(&packed);
        ranks_stop(daemon, SIGTERM);
    }
    finding_destroy(reason);
    state.phase = PHASE_ABANDONED;
    daemon_advance(daemon);
}

static void leave(struct daemon *daemon, struct finding *reason)
{
    if (state.phase != PHASE_DONE) {
        daemon_report(daemon, finding_copy(reason));
        link_flush(daemon->link, LAST_MESSAGE_TIMEOUT);
    }
    shutdown_abandon(daemon, reason);
}

/* NULL unless the keeper has said so. It then sends SIGTERM as well. */
static struct finding *explain_lost_session(void)
{
    if (recv(KEEPER_FD, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) != 1)
        return NULL;
    return finding_create(STAGE_LINK, FINDING_LINK_LOST, "",
                          "the ssh session of minirun's keeper has ended");
}

static void on_keeper_gone(void *daemon)
{
    loop_stop(state.keeper);
    struct finding *lost = explain_lost_session();
    leave(daemon, lost ? lost
                       : finding_create(STAGE_DAEMON, FINDING_DAEMON_KILLED, "minirun-keeper",
                                        "minirun's keeper was killed"));
}

static void on_terminate(void *daemon)
{
    struct finding *lost = explain_lost_session();
    leave(daemon, lost ? lost
                       : finding_create(STAGE_DAEMON, FINDING_DAEMON_KILLED, "minirund",
                                        "minirun's daemon was told to end by SIGTERM"));
}

void shutdown_watch(struct daemon *daemon)
{
    daemon->advance = loop_timer(advance, daemon);
    state.keeper = loop_on_readable(KEEPER_FD, on_keeper_gone, daemon);
    state.terminate = loop_on_signal(SIGTERM, on_terminate, daemon);
}
