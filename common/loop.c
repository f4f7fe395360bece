/* The process's one libevent loop. */
#include "common/loop.h"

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
};

struct child {
    pid_t pid;
    loop_child_callback *callback;
    void *context;
};

enum { PRIORITY_URGENT, PRIORITY_USUAL, PRIORITY_COUNT };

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

static void dispatch(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    const struct watch *watch = argument;
    watch->callback(watch->context);
}

static struct watch *create(int fd, short what, loop_callback *callback, void *context)
{
    struct watch *watch = memory_new(1, sizeof *watch);
    *watch = (struct watch){event_new(loop_base(), fd, what, dispatch, watch), callback, context};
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
    /* So that its callback can move the deadlines that have passed while we were stopped. */
    if (signal_number == SIGCONT)
        event_priority_set(watch->event, PRIORITY_URGENT);
    loop_start(watch);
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

void loop_start(struct watch *watch)
{
    event_add(watch->event, NULL);
}

void loop_start_after(struct watch *timer, double seconds)
{
    const time_t whole = (time_t)seconds;
    const struct timeval delay = {whole, (suseconds_t)((seconds - (double)whole) * 1e6)};
    event_base_update_cache_time(loop_base()); /* the running callback may have taken long */
    event_add(timer->event, &delay);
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
    return ((const struct child *)one)->pid - ((const struct child *)other)->pid;
}

static void reap_children(void *unused)
{
    (void)unused;
    int wait_status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
        struct child *const *found = tfind(&(struct child){.pid = pid}, &children, by_pid);
        if (!found)
            continue; /* an orphan that came to us */
        struct child *child = *found;
        tdelete(child, &children, by_pid);
        child->callback(child->context, wait_status);
        free(child);
    }
}

void loop_on_child(pid_t pid, loop_child_callback *callback, void *context)
{
    static struct watch *child_signal;
    if (!child_signal) {
        child_signal = loop_on_signal(SIGCHLD, reap_children, NULL);
        raise(SIGCHLD); /* this first child may have ended already */
    }
    struct child *child = memory_new(1, sizeof *child);
    *child = (struct child){.pid = pid, .callback = callback, .context = context};
    tsearch(child, &children, by_pid);
}

void loop_run(void)
{
    event_base_dispatch(loop_base());
}

void loop_quit(void)
{
    event_base_loopexit(loop_base(), NULL);
}
