/* Starts a keeper on the launch host, as our own child. It gets only what a login would have, and
 * the rest as orders like any other node, so that one rule holds everywhere. */
#include "common/file.h"
#include "common/text.h"
#include "launcher/console/input.h"
#include "launcher/starter/starter.h"
#include "launcher/starter/tether.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void on_ended(struct node *node, int wait_status)
{
    char *how = spawn_describe_end(wait_status);
    struct finding *reason =
        finding_create("daemon", "daemon-killed", "minirun-keeper", "minirun's keeper %s", how);
    finding_quote(reason, buffer_text(&node->bulletin.other_text));
    free(how);
    node_keeper_gone(node, reason);
}

static void start(struct node *node)
{
    const bool shares_stdin = input_can_be_inherited(&node->job->options);
    char *path = file_beside_self("minirun-keeper");
    struct tether_start keeper = {
        .spawn = {.path = path,
                  .argv = (char *[]){path, NULL},
                  .environment = node->job->forwarding.local_login.items,
                  .descriptors = {[3] = STDIN_FILENO},
                  .descriptor_count = shares_stdin ? 4 : 3,
                  .outlives_parent = true}, /* it has to clean up if we are killed */
        .orders = node_orders(node),
        .is_keeper_itself = true,
        .ended = on_ended};
    if (shares_stdin)
        keeper.orders.flags |= ORDER_USER_STDIN;
    struct error error;
    if (tether_start(node, &keeper, &error) < 0)
        node_keeper_gone(node, finding_create("daemon", "cannot-start", path, "%s", error.text));
    free(path);
}

static void abandon(struct node *node)
{
    tether_signal(node, SIGTERM);
    tether_signal(node, SIGCONT);
}

static char *describe(const struct node *node)
{
    (void)node;
    char *path = file_beside_self("minirun-keeper");
    char *text = text_format("fork %s", path);
    free(path);
    return text;
}

const struct starter starter_local = {.name = "local",
                                      .offers_stdio = true,
                                      .start = start,
                                      .abandon = abandon,
                                      .describe = describe};
