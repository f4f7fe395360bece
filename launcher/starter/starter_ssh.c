/* Starts a keeper over ssh. The command is one fixed line that any login shell understands;
 * everything of the user's follows on stdin, as data. */
#include "common/text.h"
#include "launcher/starter/ssh.h"
#include "launcher/starter/ssh_errors.h"
#include "launcher/starter/starter.h"

#include <stdlib.h>

static char *keeper_command(const struct job *job)
{
    char *path = keeper_path(job);
    struct buffer command = {0};
    buffer_format(&command, "exec ");
    ssh_quote(&command, path);
    free(path);
    return buffer_take(&command);
}

static void on_ended(void *context, int wait_status)
{
    struct node *node = context;
    struct finding *reason = ssh_errors_explain(node, wait_status);
    if (node->job->options.ship && node->state <= NODE_KEEPER_UP &&
        keeper_is_lacking(node, reason)) {
        finding_destroy(reason);
        node_hand_over(node, &starter_ship);
    } else {
        node_keeper_gone(node, reason);
    }
}

static void start(struct node *node)
{
    char *command = keeper_command(node->job);
    ssh_start(node, command,
              (struct keeper_child_start){
                  .bootstrap = keeper_bootstrap(node), .ended = on_ended, .context = node});
    free(command);
}

static char *describe(const struct node *node)
{
    char *command = keeper_command(node->job);
    struct list argv = ssh_arguments(node, command);
    char *text = list_join(&argv, " ");
    list_clear(&argv);
    free(command);
    return text;
}

const struct starter starter_ssh = {.stage = STAGE_SSH,
                                    .offers_stdio = true,
                                    .logs_in = true,
                                    .start = start,
                                    .abandon = ssh_abandon,
                                    .explain_timeout = ssh_explain_timeout,
                                    .describe = describe};
