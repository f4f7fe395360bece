/* Asks whether a program would load. A daemon is told of it as a world of one app, so that it
 * finds the program and makes its environment just as it would for a rank. */
#include "launcher/ship/load_query.h"

#include "common/environment.h"
#include "diagnose/diagnose_request.h"
#include "launcher/state/node_send.h"

void load_query_ask(struct node *node, enum diagnose_purpose purpose, const struct app_options *app,
                    const struct list *objects, link_answered *answered, void *context)
{
    struct app only = {.argv = app->argv.count ? app->argv : (struct list){(char *[]){"", NULL}, 1},
                       .environment = app->environment,
                       .directory = app->directory};
    const struct message_diagnose request = {.purpose = purpose,
                                             .start_flags =
                                                 node->job->options.ship ? START_SHIPPED : 0,
                                             .objects = *objects,
                                             .world = {.apps = &only, .app_count = 1}};
    node_ask(node, MESSAGE_DIAGNOSE, message_diagnose_pack(&request), answered, context);
}

struct diagnosis load_query_read_answer(struct unpack *answer)
{
    struct unpack copy = *answer;
    return diagnosis_unpack(&copy);
}

struct diagnosis load_query_libraries_here(const struct job *job, const struct app_options *app,
                                           const struct list *objects)
{
    struct diagnose_request request = {.purpose = DIAGNOSE_LIBRARIES,
                                       .stage = STAGE_PROGRAM,
                                       .argv = app->argv,
                                       .objects = *objects,
                                       .directory = app->directory};
    list_extend(&request.environment, job->forwarding.variables.items);
    environment_overlay(&request.environment, &app->environment);
    const struct diagnosis diagnosis = diagnose_request_run(&request);
    list_clear(&request.environment);
    return diagnosis;
}
