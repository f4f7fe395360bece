/* How the daemon's work ends. */
#include "daemon/ending.h"

#include "bridge/bridge.h"
#include "common/file.h"
#include "daemon/keeper.h"
#include "daemon/leftovers.h"
#include "daemon/output.h"
#include "daemon/postmortem.h"
#include "daemon/ranks.h"

#include <signal.h>

#define LINGER 1.0
#define LAST_WORDS 0.5

enum phase { PHASE_WORKING, PHASE_LINGERING, PHASE_DRAINING, PHASE_DONE, PHASE_ABANDONED };

static struct {
    enum phase phase;
    struct watch *keeper;
    struct watch *terminate;
    struct watch *linger;
} ending;

void ending_advance(struct daemon *daemon)
{
    if (ending.phase == PHASE_LINGERING && postmortem_is_idle() &&
        (output_is_closed() || !loop_is_started(ending.linger))) {
        ending.phase = PHASE_DRAINING;
        leftovers_kill(bridge_pid());
        output_read_to_end(daemon);
    }
    if (ending.phase == PHASE_DRAINING && output_is_closed() && output_is_sent()) {
        ending.phase = PHASE_DONE;
        leftovers_remove_directories(&daemon->orders);
        link_send(daemon->link, MESSAGE_DONE, NULL);
    }
    if (ending.phase == PHASE_ABANDONED && daemon->running_ranks == 0)
        loop_quit();
}

static void on_lingered(void *daemon)
{
    ending_advance(daemon);
}

void ending_finish(struct daemon *daemon)
{
    if (ending.phase != PHASE_WORKING)
        return;
    ending.phase = PHASE_LINGERING;
    ending.linger = loop_timer(on_lingered, daemon);
    loop_start_after(ending.linger, LINGER);
    postmortem_read_dlopen_logs(daemon);
    ending_advance(daemon);
}

void ending_abandon(struct daemon *daemon, struct finding *reason)
{
    if (ending.phase != PHASE_DONE && ending.phase != PHASE_ABANDONED) {
        struct buffer packed = {0};
        finding_pack(&packed, reason);
        file_write_block(KEEPER_FD, &packed);
        buffer_clear(&packed);
        ranks_stop(daemon, SIGTERM);
    }
    finding_destroy(reason);
    ending.phase = PHASE_ABANDONED;
    ending_advance(daemon);
}

static void leave(struct daemon *daemon, struct finding *reason)
{
    if (ending.phase != PHASE_DONE) {
        daemon_report(daemon, finding_copy(reason));
        link_flush(daemon->link, LAST_WORDS);
    }
    ending_abandon(daemon, reason);
}

static void on_keeper_gone(void *daemon)
{
    loop_stop(ending.keeper);
    leave(daemon, finding_create("daemon", "daemon-killed", "minirun-keeper",
                                 "minirun's keeper was killed"));
}

static void on_terminate(void *daemon)
{
    leave(daemon, finding_create("daemon", "daemon-killed", "minirund",
                                 "minirun's daemon was told to end by SIGTERM"));
}

void ending_watch(struct daemon *daemon)
{
    ending.keeper = loop_on_readable(KEEPER_FD, on_keeper_gone, daemon);
    ending.terminate = loop_on_signal(SIGTERM, on_terminate, daemon);
}
