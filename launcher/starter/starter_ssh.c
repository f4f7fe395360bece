/* Starts a keeper over ssh. The command is one fixed line that any login shell understands;
 * everything of the user's follows on stdin, as data. */
#include "common/text.h"
#include "launcher/starter/ssh.h"
#include "launcher/starter/ssh_words.h"
#include "launcher/starter/starter.h"
#include "launcher/trace.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_RETRY_DELAY 0.1

enum { MOST_RETRIES = 7 };

static char *keeper_command(const struct job *job)
{
    char *path = starter_keeper_path(job);
    struct buffer command = {0};
    buffer_format(&command, "exec ");
    ssh_quote(&command, path);
    free(path);
    return buffer_take(&command);
}

static void on_ended(struct node *node, int wait_status);

static void start(struct node *node)
{
    char *command = keeper_command(node->job);
    ssh_start(node, command, (struct tether_start){.orders = node_orders(node), .ended = on_ended});
    free(command);
}

static void on_time_to_retry(void *context)
{
    struct node *node = context;
    loop_destroy(&node->retry);
    if (node->state == NODE_STARTING)
        start(node);
}

/* An sshd or a jump host with too many logins under way drops new ones. */
static bool retry_if_turned_away(struct node *node)
{
    if (node->state != NODE_STARTING || node->retries == MOST_RETRIES ||
        !strstr(buffer_text(&node->bulletin.other_text), "_exchange_identification"))
        return false;
    /* At random, so that those who were turned away together do not come back together. */
    const double jitter = 0.5 + randombytes_uniform(1000) / 1000.0;
    const double delay = FIRST_RETRY_DELAY * (1U << node->retries++) * jitter;
    trace(node, "sshd dropped the connection; trying again in %.2f s", delay);
    bulletin_clear(&node->bulletin);
    node->retry = loop_timer(on_time_to_retry, node);
    loop_start_after(node->retry, delay);
    return true;
}

/* Did the login work, and only minirun's own programs not? */
static bool lacks_minirun(const struct node *node, const struct finding *reason)
{
    const struct bulletin_reader *said = &node->bulletin;
    if (said->findings)
        return finding_is_load_failure(said->findings);
    return said->version ? !text_equal(said->version, PROTOCOL_VERSION)
                         : text_equal(reason->kind, "not-installed");
}

static void on_ended(struct node *node, int wait_status)
{
    if (retry_if_turned_away(node))
        return;
    struct finding *reason = ssh_words_explain(node, wait_status);
    if (node->job->options.ship && node->state <= NODE_KEPT && lacks_minirun(node, reason)) {
        finding_destroy(reason);
        starter_hand_over(node, &starter_ship);
    } else {
        node_keeper_gone(node, reason);
    }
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

const struct starter starter_ssh = {.name = "ssh",
                                    .offers_stdio = true,
                                    .logs_in = true,
                                    .start = start,
                                    .abandon = ssh_abandon,
                                    .describe = describe};
