/* minirund: runs one node's ranks. It links to the launcher, does as it is told (commands.c),
 * and cleans up (ending.c). */
#include "common/file.h"
#include "common/text.h"
#include "daemon/commands.h"
#include "daemon/ending.h"
#include "daemon/keeper.h"
#include "daemon/leftovers.h"
#include "daemon/route.h"
#include "daemon/topology.h"

#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int read_orders(struct daemon *daemon)
{
    struct buffer packed = {0};
    int result = file_read_block(KEEPER_FD, ORDERS_LIMIT, &packed);
    struct unpack in = unpack_buffer(&packed);
    unpack_exactly(&in, &daemon->oom_kills_at_start, sizeof daemon->oom_kills_at_start);
    if (result == 0)
        result = orders_unpack(in, &daemon->orders);
    buffer_clear(&packed);
    if (result < 0)
        fputs("minirund " PACKAGE_VERSION ": no orders from a keeper of this version\n", stderr);
    return result;
}

static void on_routed(void *context, const struct route *route)
{
    struct daemon *daemon = context;
    if (route->failure) {
        ending_abandon(daemon, finding_copy(route->failure));
        return;
    }
    file_write_block(KEEPER_FD, &(struct buffer){0});
    commands_serve(daemon, route);
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], TOPOLOGY_SHAPE_OPTION))
        return topology_print_shape();

    static struct daemon daemon;
    if (read_orders(&daemon) < 0 || sodium_init() < 0)
        return STATUS_OWN_FAILURE;
    signal(SIGPIPE, SIG_IGN);
    /* A batch system may signal every process of a job; these are meant for the ranks. */
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
    spawn_raise_limit(RLIMIT_NOFILE);
    spawn_raise_limit(RLIMIT_MEMLOCK);
    leftovers_adopt_orphans();

    ending_watch(&daemon);
    route_find(&daemon.orders, on_routed, &daemon);
    loop_run();

    leftovers_kill(0);
    leftovers_remove_directories(&daemon.orders);
    /* Not exit(): libpmix's threads are still running, and stopping them only costs time. */
    _exit(0);
}
