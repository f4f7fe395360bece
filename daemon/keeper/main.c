/* minirun-keeper: first on each node, and last to leave.
 *
 * A process that fails to load cannot say so. The keeper is linked statically, so it cannot fail
 * to load. It takes the job's environment as data, starts the daemon in it, and waits. If the
 * daemon dies it explains why, and either way it removes what the job has left. */
#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "daemon/keeper/explain.h"
#include "daemon/keeper/home.h"
#include "daemon/keeper/setup.h"
#include "daemon/keeper/watch.h"
#include "daemon/leftovers.h"
#include "diagnose/inquiry.h"
#include "transport/bulletin.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A forwarded search path may hold libraries that suit the user's program but not the daemon.
 * If the daemon starts with the node's own loader variables instead, that will do. */
static struct finding *retry_without_loader_variables(struct orders *orders,
                                                      const struct list *node_environment,
                                                      struct finding *failure)
{
    struct list environment = setup_daemon_environment(orders, node_environment);
    finding_append(&orders->warnings, explain_dropped_variables(failure));
    struct daemon_end end = watch_daemon(orders, &environment);
    if (end.was_linked || end.findings) {
        finding_destroy(failure);
        failure = explain_daemon_end(&end, &environment);
    }
    watch_clear(&end);
    list_clear(&environment);
    return failure;
}

static struct finding *run_daemon(struct orders *orders, const struct list *node_environment)
{
    struct list environment = setup_daemon_environment(orders, &orders->environment);
    struct daemon_end end = watch_daemon(orders, &environment);
    struct finding *failure = explain_daemon_end(&end, &environment);
    if (failure && !end.was_linked && !end.findings && !end.keeper_signal &&
        setup_changes_loader(orders, node_environment))
        failure = retry_without_loader_variables(orders, node_environment, failure);
    watch_clear(&end);
    list_clear(&environment);
    return failure;
}

int main(int argc, char **argv)
{
    const char *option = argc > 1 ? argv[1] : NULL;
    file_open_standard_descriptors();
    if (text_equal(option, INQUIRY_OPTION))
        return inquiry_serve();

    signal(SIGPIPE, SIG_IGN);
    static struct orders orders;
    if (home_read_orders(&orders, text_equal(option, "--orders-in-environment")) < 0)
        return BULLETIN_WRONG_VERSION;
    watch_hold_signals();
    leftovers_adopt_orphans();
    umask((mode_t)orders.umask);

    struct list node_environment = setup_environment(&orders);
    struct finding *failure = setup_node(&orders);
    if (!failure)
        failure = run_daemon(&orders, &node_environment);
    if (failure)
        home_report(&orders, failure);

    leftovers_kill(0);
    leftovers_remove_directories(&orders);
    const int status = failure ? STATUS_OWN_FAILURE : 0;
    finding_destroy(failure);
    list_clear(&node_environment);
    return status;
}
