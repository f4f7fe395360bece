/* The process's one libevent loop. */
#include "common/loop.h"

#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"

#include <errno.h>
#include <event2/event.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct watch {
    struct event *event;
    loop_callback *callback;
    void *context;
    bool counts_stops;
    double seconds;        /* what a timer was started with */
    unsigned stops_before; /* how many stops there had been by then */
};

struct watched_child {
    pid_t pid;
    loop_child_callback *callback;
    void *context;
};

enum { PRIORITY_URGENT, PRIORITY_USUAL, PRIORITY_COUNT };

static struct {
    loop_unwatched_callback *callback;
    void *context;
} unwatched, stopped;

/* Tools that throttle a process stop it many times a second. Its timers must still expire. */
#define SHORTEST_STOP 0.25

static struct {
    void (*libevent_handler)(int);
    volatile sig_atomic_t is_wanted;
    volatile sig_atomic_t was_continued;
    double last_sigcont_at;
    double ended_at;
    unsigned count;
} stops;

static void *children; /* a tsearch tree */

struct event_base *loop_base(void)
{
    static struct event_base *base;
    if (!base &&
        (!(base = event_base_new()) || event_base_priority_init(base, PRIORITY_COUNT) < 0)) {
        fprintf(stderr, "%s: cannot create an event loop: %s\n", program_invocation_short_name,
                strerror(errno));
        _exit(STATUS_OWN_FAILURE);
    }
    return base;
}

/* libevent runs the timers that expired during a stop before it tells of the signal. */
static void on_stop_or_continue(int number)
{
    stops.is_wanted = number == SIGTSTP;
    if (number == SIGCONT)
        stops.was_continued = true;
    stops.libevent_handler(number);
}

static void intercept(int signal_number)
{
    struct sigaction action;
    sigaction(signal_number, NULL, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
        action.sa_handler == on_stop_or_continue)
        return;
    stops.libevent_handler = action.sa_handler;
    action.sa_handler = on_stop_or_continue;
    sigaction(signal_number, &action, NULL);
}

bool loop_stop_is_wanted(void)
{
    return stops.is_wanted || !stops.libevent_handler;
}

static void count_stop(void)
{
    stops.was_continued = false;
    const double now = clock_now();
    if (now - stops.last_sigcont_at > SHORTEST_STOP) {
        stops.count++;
        stops.ended_at = now;
    }
    stops.last_sigcont_at = now;
}

double loop_counts_from(double began)
{
    if (stops.was_continued)
        count_stop();
    return began > stops.ended_at ? began : stops.ended_at;
}

static void schedule(struct watch *timer, double seconds)
{
    const time_t whole = (time_t)seconds;
    const struct timeval delay = {whole, (suseconds_t)((seconds - (double)whole) * 1e6)};
    timer->stops_before = stops.count;
    event_base_update_cache_time(loop_base()); /* the running callback may have taken long */
    event_add(timer->event, &delay);
}

static void dispatch(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    struct watch *watch = argument;
    if (stops.was_continued)
        count_stop();
    const bool was_stopped =
        what == EV_TIMEOUT && watch->stops_before != stops.count && !watch->counts_stops;
    const double left = was_stopped ? stops.ended_at + watch->seconds - clock_now() : 0;
    if (left > 0)
        schedule(watch, left);
    else
        watch->callback(watch->context);
}

static struct watch *create(int fd, short what, loop_callback *callback, void *context)
{
    struct watch *watch = memory_new(1, sizeof *watch);
    *watch = (struct watch){.event = event_new(loop_base(), fd, what, dispatch, watch),
                            .callback = callback,
                            .context = context};
    return watch;
}

struct watch *loop_on_readable(int fd, loop_callback *callback, void *context)
{
    struct watch *watch = create(fd, EV_READ | EV_PERSIST, callback, context);
    loop_start(watch);
    return watch;
}

struct watch *loop_on_signal(int signal_number, loop_callback *callback, void *context)
{
    struct watch *watch = create(signal_number, EV_SIGNAL | EV_PERSIST, callback, context);
    /* So that SIGCONT followed by SIGTSTP is handled in that order. */
    if (signal_number == SIGCONT)
        event_priority_set(watch->event, PRIORITY_URGENT);
    loop_start(watch);
    if (signal_number == SIGCONT || signal_number == SIGTSTP)
        intercept(signal_number);
    /* Our parent may have left it blocked. */
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, signal_number);
    sigprocmask(SIG_UNBLOCK, &wanted, NULL);
    return watch;
}

struct watch *loop_on_writable(int fd, loop_callback *callback, void *context)
{
    return create(fd, EV_WRITE | EV_PERSIST, callback, context);
}

struct watch *loop_timer(loop_callback *callback, void *context)
{
    return create(-1, 0, callback, context);
}

struct watch *loop_wall_timer(loop_callback *callback, void *context)
{
    struct watch *timer = loop_timer(callback, context);
    timer->counts_stops = true;
    return timer;
}

void loop_start(struct watch *watch)
{
    event_add(watch->event, NULL);
}

void loop_start_after(struct watch *timer, double seconds)
{
    timer->seconds = seconds;
    schedule(timer, seconds);
}

void loop_trigger(struct watch *watch)
{
    event_active(watch->event, EV_WRITE, 0);
}

bool loop_is_started(const struct watch *watch)
{
    return watch && event_pending(watch->event, EV_READ | EV_WRITE | EV_TIMEOUT, NULL);
}

void loop_stop(struct watch *watch)
{
    if (watch)
        event_del(watch->event);
}

void loop_destroy(struct watch **watch)
{
    if (*watch)
        event_free((*watch)->event);
    free(*watch);
    *watch = NULL;
}

static int by_pid(const void *one, const void *other)
{
    return ((const struct watched_child *)one)->pid - ((const struct watched_child *)other)->pid;
}

static struct {
    loop_ended_callback *callback;
    void *context;
} before_reaping;

void loop_before_reaping(loop_ended_callback *callback, void *context)
{
    before_reaping.callback = callback;
    before_reaping.context = context;
}

static pid_t reap_one(int *wait_status)
{
    if (!before_reaping.callback)
        return waitpid(-1, wait_status, WNOHANG);
    pid_t pid = 0;
    /* Another thread may take the news of a thread that it traces between the two calls. */
    for (siginfo_t info = {0}; pid <= 0; info.si_pid = 0) {
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == 0)
            return 0;
        if (info.si_code != CLD_TRAPPED)
            before_reaping.callback(before_reaping.context, info.si_pid);
        pid = waitpid(info.si_pid, wait_status, WNOHANG);
    }
    return pid;
}

static void reap_children(void *unused)
{
    (void)unused;
    int wait_status = 0;
    for (pid_t pid = 0; (pid = reap_one(&wait_status)) > 0;) {
        struct watched_child *const *found =
            tfind(&(struct watched_child){.pid = pid}, &children, by_pid);
        if (WIFSTOPPED(wait_status) && stopped.callback)
            stopped.callback(stopped.context, pid, wait_status);
        if (WIFSTOPPED(wait_status))
            continue; /* its stack is being taken */
        if (!found && unwatched.callback)
            unwatched.callback(unwatched.context, pid, wait_status);
        if (!found)
            continue; /* an orphan that came to us */
        struct watched_child *child = *found;
        tdelete(child, &children, by_pid);
        child->callback(child->context, wait_status);
        free(child);
    }
}

static void start_reaping(void)
{
    static struct watch *child_signal;
    if (!child_signal) {
        child_signal = loop_on_signal(SIGCHLD, reap_children, NULL);
        raise(SIGCHLD); /* this first child may have ended already */
    }
}

void loop_on_child(pid_t pid, loop_child_callback *callback, void *context)
{
    start_reaping();
    struct watched_child *child = memory_new(1, sizeof *child);
    *child = (struct watched_child){.pid = pid, .callback = callback, .context = context};
    tsearch(child, &children, by_pid);
}

void loop_on_unwatched_child(loop_unwatched_callback *callback, void *context)
{
    unwatched.callback = callback;
    unwatched.context = context;
}

void loop_on_stopped_child(loop_unwatched_callback *callback, void *context)
{
    start_reaping();
    stopped.callback = callback;
    stopped.context = context;
}

void loop_run(void)
{
    event_base_dispatch(loop_base());
}

void loop_turn(void)
{
    event_base_loop(loop_base(), EVLOOP_ONCE);
}

void loop_quit(void)
{
    event_base_loopexit(loop_base(), NULL);
}
