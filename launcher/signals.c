/* What the launcher does when it is signalled. */
#include "launcher/signals.h"

#include "common/memory.h"
#include "launcher/hang/hang.h"
#include "launcher/state/node_send.h"
#include "launcher/status.h"
#include "launcher/tools/terminal.h"

#include <signal.h>
#include <unistd.h>

#define PAUSE_NOTICE_TIMEOUT 1.0

static void end_job(struct job *job, int number)
{
    /* Asking twice means: do not wait. */
    if (job->stop_signal && number == SIGINT) {
        node_broadcast(job, MESSAGE_STOP, message_number_pack(SIGKILL));
        job_mark_killed(job);
        console_discard(job->parts.console);
    }
    if (number == SIGTERM && job->options.stacks == STACKS_ALWAYS)
        hang_take_last_stacks(job->parts.hang);
    job_interrupt(job, number, finding_of_interrupt(number));
}

static void forward(struct job *job, int number)
{
    node_broadcast(job, MESSAGE_SIGNAL, message_number_pack((uint32_t)number));
}

/* The daemons must hear of the pause before we stop, so that the ranks stop too. */
static void pause_job(struct job *job, int number)
{
    /* The first process of a container cannot stop itself, so nobody would continue the ranks. */
    if (getpid() == 1 || !loop_stop_is_wanted())
        return;
    forward(job, number);
    node_flush_all(job, PAUSE_NOTICE_TIMEOUT);
    terminal_restore();
    if (loop_stop_is_wanted())
        raise(SIGSTOP);
    job_advance(job);
}

static void show_status(struct job *job, int number)
{
    (void)number;
    if (!job->parts.exchange || job->phase == JOB_OVER)
        return;
    status_show(job);
    hang_show_stacks(job->parts.hang);
}

static struct handler {
    int number;
    bool is_for_batch_jobs; /* elsewhere it is about the launcher itself */
    void (*handle)(struct job *job, int number);
    struct job *job;
    struct watch *watch;
} handlers[] = {
    {.number = SIGINT, .handle = end_job},
    {.number = SIGTERM, .handle = end_job},
    {.number = SIGHUP, .handle = end_job},
    {.number = SIGUSR1, .handle = forward},
    {.number = SIGUSR2, .handle = forward},
    {.number = SIGTSTP, .handle = pause_job},
    {.number = SIGCONT, .handle = forward},
    {.number = SIGQUIT, .handle = show_status},
    {.number = SIGURG, .handle = forward, .is_for_batch_jobs = true},
    {.number = SIGXCPU, .handle = forward, .is_for_batch_jobs = true},
};

static void on_signal(void *context)
{
    const struct handler *handler = context;
    handler->handle(handler->job, handler->number);
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* A script's background jobs start with SIGINT and SIGQUIT ignored, but its author still expects
 * `kill -INT` to work. Only nohup, which ignores SIGHUP, says that the job is to live on. */
static bool stays_ignored(int number)
{
    return (number == SIGHUP || (number == SIGINT && is_ignored(SIGINT))) && is_ignored(SIGHUP);
}

static void exit_at_once(int number)
{
    _exit(STATUS_SIGNAL_BASE + number);
}

void signals_prepare(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* The first process of a container gets only the signals that it has a handler for. */
    if (getpid() != 1)
        return;
    for (const struct handler *one = handlers; one < handlers + COUNT_OF(handlers); one++)
        if (one->handle == end_job && !stays_ignored(one->number))
            signal(one->number, exit_at_once);
}

void signals_watch(struct job *job)
{
    signal(SIGCHLD, SIG_DFL);
    for (struct handler *handler = handlers; handler < handlers + COUNT_OF(handlers); handler++) {
        handler->job = job;
        if (!stays_ignored(handler->number) &&
            (!handler->is_for_batch_jobs || job->plan.batch != BATCH_NONE))
            handler->watch = loop_on_signal(handler->number, on_signal, handler);
    }
}
