/* What every starter needs in order to run a keeper. */
#include "launcher/starter/keeper.h"

#include <string.h>

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "launcher/plan/login_variables.h"

char *keeper_path(const struct job *job)
{
    const char *prefix = job->options.node_install;
    return prefix ? text_join_path(prefix, "libexec/minirun/minirun-keeper")
                  : file_beside_self("minirun-keeper");
}

struct bootstrap keeper_bootstrap(const struct node *node)
{
    static char *loopback[] = {"127.0.0.1", NULL};
    struct bootstrap bootstrap = node->job->bootstrap;
    bootstrap.node = node->id;
    memcpy(bootstrap.ticket.token, node->token, KEY_SIZE);
    memcpy(bootstrap.report_token, node->report_token, KEY_SIZE);
    if (node->job->plan.batch != BATCH_NONE)
        bootstrap.flags |= BOOTSTRAP_IN_BATCH_JOB;
    if (node->starter->stage == STAGE_SSH) {
        bootstrap.flags |= BOOTSTRAP_LOGGED_IN;
        bootstrap.user = (char *)login_variables_user(&node->job->environment);
    }
    if (node->starter->offers_stdio)
        bootstrap.flags |= BOOTSTRAP_STDIO_IS_OURS;
    else
        bootstrap.transports &= ~(1U << TRANSPORT_STDIO);
    if (node->starter->is_local && node->job->options.transport == LINK_AUTO)
        bootstrap.transports = 1U << TRANSPORT_STDIO;
    if (node->starter->is_local && node->job->options.transport == LINK_TCP)
        bootstrap.addresses = (struct list){loopback, 1};
    return bootstrap;
}

struct buffer keeper_pack_bootstrap(const struct bootstrap *bootstrap)
{
    struct buffer packed = {0};
    struct buffer block = {0};
    bootstrap_pack(&packed, bootstrap);
    pack_bytes(&block, packed.bytes, packed.length);
    buffer_clear(&packed);
    return block;
}

struct list keeper_starter_environment(const struct job *job)
{
    struct list environment = {0};
    list_extend(&environment, job->environment.items);
    environment_remove_matching(&environment, LOADER_VARIABLES);
    return environment;
}

bool keeper_is_lacking(const struct node *node, const struct finding *reason)
{
    const struct keeper_report_reader *said = &node->keeper_report;
    if (said->findings)
        return finding_kind_has(said->findings->kind, KIND_LOAD_FAILURE);
    return said->version
               ? !text_equal(said->version, PROTOCOL_VERSION)
               : reason->kind == FINDING_NOT_INSTALLED || reason->kind == FINDING_LIBRARY_TOO_OLD;
}
