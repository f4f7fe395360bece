/* minirund: runs one node's ranks. It connects to the launcher (route.c), acts on its messages
 * (inbox.c), and cleans up (shutdown.c). */
#include "common/file.h"
#include "common/text.h"
#include "daemon/hardware.h"
#include "daemon/inbox.h"
#include "daemon/route.h"
#include "daemon/shutdown.h"
#include "daemon/user_signals.h"
#include "keeper/daemon_fds.h"
#include "keeper/leftovers.h"
#include "keeper/link_watch.h"
#include "keeper/private_directory.h"

#include <fcntl.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int read_bootstrap(struct daemon *daemon)
{
    struct buffer packed = {0};
    int result = file_read_block(KEEPER_FD, BOOTSTRAP_LIMIT, &packed);
    struct unpack in = unpack_buffer(&packed);
    unpack_exactly(&in, &daemon->oom_kills_at_start, sizeof daemon->oom_kills_at_start);
    if (result == 0)
        result = bootstrap_unpack(in, &daemon->bootstrap);
    buffer_clear(&packed);
    if (result < 0)
        fputs("minirund " PACKAGE_VERSION ": no bootstrap from a keeper of this version\n", stderr);
    return result;
}

static void on_routed(void *context, const struct route *route)
{
    struct daemon *daemon = context;
    if (route->failure) {
        shutdown_abandon(daemon, finding_copy(route->failure));
        return;
    }
    link_watch_announce(KEEPER_FD, route->transport == TRANSPORT_STDIO ? -1 : route->in);
    inbox_open(daemon, route);
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], TOPOLOGY_OPTION))
        return hardware_print_topology();

    static struct daemon daemon;
    if (read_bootstrap(&daemon) < 0 || sodium_init() < 0)
        return STATUS_OWN_FAILURE;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    user_signals_watch(&daemon);
    spawn_raise_limit(RLIMIT_NOFILE);
    spawn_raise_limit(RLIMIT_MEMLOCK);
    leftovers_adopt_orphans();
    for (int fd = KEEPER_FD; fd < DAEMON_FD_COUNT; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    private_directory_hold_all(&daemon.bootstrap);
    free(file_beside_self(".")); /* now, before anyone moves the installation */

    shutdown_watch(&daemon);
    route_find(&daemon.bootstrap, on_routed, &daemon);
    loop_run();

    if (!shutdown_has_cleaned_up())
        leftovers_clean_up(&daemon.bootstrap, true);
    /* Not exit(): libpmix's threads are still running, and stopping them only costs time. */
    _exit(0);
}
