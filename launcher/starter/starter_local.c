/* Starts a keeper on the launch host, as our own child. It gets only what a login would have, and
 * the rest in its bootstrap like any other node, so that one rule holds everywhere. */
#include "common/file.h"
#include "common/text.h"
#include "launcher/starter/keeper_child.h"
#include "launcher/starter/starter.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static void on_ended(void *context, int wait_status)
{
    struct node *node = context;
    char *how = spawn_describe_end(wait_status);
    struct finding *reason = finding_create(STAGE_DAEMON, FINDING_DAEMON_KILLED, "minirun-keeper",
                                            "minirun's keeper %s", how);
    finding_quote(reason, buffer_text(&node->keeper_report.other_text));
    free(how);
    node_keeper_gone(node, reason);
}

/* As a new session would, so that a rank that opens /dev/tty gets an error and is not stopped. */
static void leave_terminal(void)
{
    const int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal < 0)
        return;
    ioctl(terminal, TIOCNOTTY);
    close(terminal);
}

static void start(struct node *node)
{
    const bool shares_stdin = input_can_be_inherited(&node->job->options);
    /* PBS accounts for, suspends and kills the processes of the job script's session. */
    const bool stays_in_session = node->job->plan.batch == BATCH_PBS;
    char *path = file_beside_self("minirun-keeper");
    struct keeper_child_start keeper = {
        .spawn = {.path = path,
                  .argv = (char *[]){path, NULL},
                  .environment = node->job->forwarding.local_login.items,
                  .descriptors = {[3] = STDIN_FILENO},
                  .descriptor_count = shares_stdin ? 4 : 3,
                  .in_child = stays_in_session ? leave_terminal : NULL,
                  .outlives_parent = true}, /* it has to clean up if we are killed */
        .bootstrap = keeper_bootstrap(node),
        .is_keeper_itself = true,
        .stays_in_session = stays_in_session,
        .ended = on_ended,
        .context = node};
    if (shares_stdin)
        keeper.bootstrap.flags |= BOOTSTRAP_USER_STDIN;
    struct error error;
    if (keeper_child_start(node, &keeper, &error) < 0)
        node_keeper_gone(
            node, finding_create(STAGE_DAEMON, FINDING_CANNOT_START, path, "%s", error.text));
    free(path);
}

static void abandon(struct node *node)
{
    keeper_child_signal(node, SIGTERM);
    keeper_child_signal(node, SIGCONT);
}

static char *describe(const struct node *node)
{
    (void)node;
    char *path = file_beside_self("minirun-keeper");
    char *text = text_format("fork %s", path);
    free(path);
    return text;
}

const struct starter starter_local = {.stage = STAGE_LOCAL,
                                      .is_local = true,
                                      .offers_stdio = true,
                                      .start = start,
                                      .abandon = abandon,
                                      .describe = describe};
