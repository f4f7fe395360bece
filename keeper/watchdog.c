/* Ends the keeper if a file system holds it. */
#include "keeper/watchdog.h"

#include "common/text.h"
#include "keeper/leftovers.h"
#include "keeper/uplink.h"
#include "protocol/timeouts.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

/* Time is counted in ticks, so that a keeper that was stopped blames no file system. */
enum { TICK_MS = 100 };

static struct {
    pthread_mutex_t lock;
    const struct bootstrap *bootstrap;
    char *path;
    uint32_t waited_ms;
    bool has_thread;
} watchdog = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct finding *watchdog_finding(const char *path, double seconds)
{
    struct finding *finding =
        finding_create(STAGE_DAEMON, FINDING_FILE_SYSTEM_HUNG, path,
                       "a file system hangs: no answer about %s for %g s", path, seconds);
    finding_detail(
        finding, DETAIL_TRY,
        "check the mounts there; if they are only slow, raise --start-timeout and --node-timeout");
    return finding;
}

static bool is_unwanted(void)
{
    sigset_t pending;
    sigpending(&pending);
    const bool has_stdin = watchdog.bootstrap->flags & BOOTSTRAP_STDIO_IS_OURS;
    return sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT) ||
           sigismember(&pending, SIGHUP) ||
           (has_stdin && poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLRDHUP}, 1, 0) > 0);
}

/* A wait of a few ticks may be only a busy machine, and then the keeper must clean up as usual. */
static void check(void)
{
    const double limit_ms = watchdog.bootstrap->start_timeout_ms * LAST_TRANSPORT_SHARE;
    watchdog.waited_ms += TICK_MS;
    if (watchdog.waited_ms < limit_ms && (watchdog.waited_ms < 10 * TICK_MS || !is_unwanted()))
        return;
    uplink_report(watchdog.bootstrap, watchdog_finding(watchdog.path, watchdog.waited_ms / 1000.0));
    leftovers_kill_once(0);
    _exit(STATUS_OWN_FAILURE);
}

/* It lasts until a tick finds nothing to watch. */
static void *watch(void *unused)
{
    for (bool goes_on = true; goes_on;) {
        poll(NULL, 0, TICK_MS);
        pthread_mutex_lock(&watchdog.lock);
        goes_on = watchdog.has_thread = watchdog.path;
        if (goes_on)
            check();
        pthread_mutex_unlock(&watchdog.lock);
    }
    return unused;
}

void watchdog_watch(const struct bootstrap *bootstrap, const char *path)
{
    pthread_mutex_lock(&watchdog.lock);
    watchdog.bootstrap = bootstrap;
    text_replace(&watchdog.path, path ? text_copy(path) : NULL);
    pthread_t thread;
    if (path && !watchdog.has_thread && pthread_create(&thread, NULL, watch, NULL) == 0) {
        pthread_detach(thread);
        watchdog.has_thread = true;
    }
    pthread_mutex_unlock(&watchdog.lock);
}
