/* Runs calls that may block on a file system, on threads. */
#include "daemon/blocking.h"

#include "common/memory.h"
#include "common/text.h"
#include "common/thread.h"
#include "keeper/watchdog.h"

#include <pthread.h>
#include <stdlib.h>

/* Time is counted in ticks, so that a daemon that was stopped blames no file system. */
#define TICK 0.25
#define WORTH_A_WARNING 1.0

struct runner {
    struct worker *worker;      /* NULL if no thread could be started */
    struct blocking_call *call; /* NULL while it is idle */
    struct runner *next;
};

static struct {
    struct daemon *daemon;
    struct runner *runners;
    struct watch *tick;
    struct list named; /* the paths that have been reported */
    pthread_mutex_t path_lock;
} pool = {.path_lock = PTHREAD_MUTEX_INITIALIZER};

void blocking_set_path(void *call, const char *path)
{
    pthread_mutex_lock(&pool.path_lock);
    text_replace(&((struct blocking_call *)call)->path, text_copy(path));
    pthread_mutex_unlock(&pool.path_lock);
}

static struct finding *describe(const struct blocking_call *call, double seconds)
{
    pthread_mutex_lock(&pool.path_lock);
    struct finding *finding = watchdog_finding(call->path, seconds);
    pthread_mutex_unlock(&pool.path_lock);
    if (call->note)
        finding_detail(finding, DETAIL_NOTE, "%s", call->note);
    return finding;
}

static void report_once(struct finding *finding)
{
    if (list_contains(&pool.named, finding->subject)) {
        finding_destroy(finding);
        return;
    }
    list_add(&pool.named, finding->subject);
    daemon_report(pool.daemon, finding);
}

static double timeout_of(const struct blocking_call *call)
{
    const uint32_t start = pool.daemon->bootstrap.start_timeout_ms;
    const uint32_t node = pool.daemon->bootstrap.node_timeout_ms;
    return call->timeout > 0 ? call->timeout : (node > 0 && node < start ? node : start) / 1000.0;
}

static void on_tick(void *unused)
{
    (void)unused;
    for (const struct runner *runner = pool.runners; runner; runner = runner->next) {
        struct blocking_call *call = runner->call;
        if (!call || call->is_overdue)
            continue;
        loop_start_after(pool.tick, TICK);
        call->waited += pool.daemon->launcher_is_paused ? 0 : TICK;
        call->is_overdue = call->waited >= timeout_of(call);
        if (call->is_overdue && call->overdue)
            call->overdue(call->context, describe(call, timeout_of(call)));
        else if (call->is_overdue)
            report_once(describe(call, timeout_of(call)));
    }
}

void blocking_warn_of_slow_calls(void)
{
    for (const struct runner *runner = pool.runners; runner; runner = runner->next) {
        struct blocking_call *call = runner->call;
        if (!call || call->is_overdue || call->waited < WORTH_A_WARNING)
            continue;
        call->is_overdue = true;
        report_once(finding_as_warning(describe(call, (int)call->waited)));
    }
}

static void work(void *context)
{
    const struct runner *runner = context;
    runner->call->work(runner->call->context);
}

static void on_done(void *context)
{
    struct runner *runner = context;
    struct blocking_call *call = runner->call;
    runner->call = NULL;
    text_replace(&call->path, NULL);
    call->done(call->context);
}

static struct runner *find_idle_runner(void)
{
    struct runner **place = &pool.runners;
    while (*place && (*place)->call)
        place = &(*place)->next;
    if (!*place) {
        *place = memory_new(1, sizeof **place);
        (*place)->worker = worker_create(work, on_done, *place);
    }
    return *place;
}

void blocking_start(struct daemon *daemon, struct blocking_call *call, const char *path)
{
    pool.daemon = daemon;
    if (!pool.tick)
        pool.tick = loop_timer(on_tick, NULL);
    if (!loop_is_started(pool.tick))
        loop_start_after(pool.tick, TICK);
    call->path = text_copy(path);
    call->waited = 0;
    call->is_overdue = false;
    struct runner *runner = find_idle_runner();
    runner->call = call;
    if (runner->worker) {
        worker_run(runner->worker);
    } else { /* at the limit on processes, it is better to block than to fail */
        work(runner);
        mailbox_post(on_done, runner);
    }
}
