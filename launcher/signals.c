/* What the launcher does when it is signalled. */
#include "launcher/signals.h"

#include "common/memory.h"
#include "launcher/console/console.h"
#include "launcher/status.h"

#include <signal.h>

#define ANNOUNCEMENT_DEADLINE 1.0

static void end_job(struct job *job, int number)
{
    /* Asking twice means: do not wait. */
    if (job->stop_signal && number == SIGINT) {
        job_tell_nodes(job, MESSAGE_STOP, SIGKILL);
        console_discard();
    }
    const char *name = spawn_signal_name(number);
    struct finding *reason = finding_create("run", "interrupted", name, "interrupted by %s", name);
    reason->status = STATUS_SIGNAL_BASE + number;
    job_interrupt(job, number, reason);
}

static void forward(struct job *job, int number)
{
    job_tell_nodes(job, MESSAGE_SIGNAL, (uint32_t)number);
}

/* The daemons must hear of the pause, or they would take our silence for a dead network. */
static void pause_job(struct job *job, int number)
{
    forward(job, number);
    for (uint32_t i = 0; i < job->node_count; i++)
        link_flush(job->nodes[i].link, ANNOUNCEMENT_DEADLINE);
    raise(SIGSTOP);
}

static void resume_job(struct job *job, int number)
{
    forward(job, number);
    for (uint32_t i = 0; i < job->node_count; i++)
        if (job->nodes[i].state < NODE_READY && loop_is_started(job->nodes[i].deadline))
            loop_start_after(job->nodes[i].deadline, job->options.start_timeout);
}

static void show_status(struct job *job, int number)
{
    (void)number;
    status_show(job);
}

static struct handler {
    int number;
    void (*handle)(struct job *job, int number);
    struct job *job;
    struct watch *watch;
} handlers[] = {
    {.number = SIGINT, .handle = end_job},     {.number = SIGTERM, .handle = end_job},
    {.number = SIGHUP, .handle = end_job},     {.number = SIGUSR1, .handle = forward},
    {.number = SIGUSR2, .handle = forward},    {.number = SIGTSTP, .handle = pause_job},
    {.number = SIGCONT, .handle = resume_job}, {.number = SIGQUIT, .handle = show_status},
};

static void on_signal(void *context)
{
    const struct handler *handler = context;
    handler->handle(handler->job, handler->number);
}

static bool is_under_nohup(void)
{
    struct sigaction action;
    return sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void signals_watch(struct job *job)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    for (struct handler *handler = handlers; handler < handlers + COUNT_OF(handlers); handler++) {
        handler->job = job;
        if (handler->number != SIGHUP || !is_under_nohup())
            handler->watch = loop_on_signal(handler->number, on_signal, handler);
    }
}

void signals_restore(void)
{
    for (struct handler *handler = handlers; handler < handlers + COUNT_OF(handlers); handler++)
        if (handler->handle == end_job || handler->handle == pause_job)
            loop_destroy(&handler->watch);
}
