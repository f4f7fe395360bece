/* Asks whether a program would load. A daemon is told of it as a world of one app, so that it
 * finds the program and makes its environment just as it would for a rank. */
#include "launcher/check/question.h"

#include "common/environment.h"
#include "transport/start.h"

void question_ask(struct node *node, enum inquiry_purpose purpose, const struct section *section,
                  const struct list *objects, link_answered *answered, void *context)
{
    struct app app = {.argv = section->argv.count ? section->argv
                                                  : (struct list){(char *[]){"", NULL}, 1},
                      .environment = section->environment,
                      .directory = section->directory};
    struct buffer body = {0};
    pack_u32(&body, purpose);
    pack_u32(&body, node->job->options.ship ? START_SHIPPED : 0);
    pack_list(&body, objects);
    world_pack(&body, &(struct world){.apps = &app, .app_count = 1});
    link_ask(node->link, MESSAGE_INQUIRE, &body, answered, context);
}

struct verdict question_read_answer(struct unpack *answer)
{
    struct unpack copy = *answer;
    return verdict_unpack(&copy);
}

struct verdict question_libraries_here(const struct job *job, const struct section *section,
                                       const struct list *objects)
{
    struct inquiry inquiry = {.purpose = INQUIRY_LIBRARIES,
                              .stage = "program",
                              .argv = section->argv,
                              .objects = *objects,
                              .directory = section->directory};
    list_extend(&inquiry.environment, job->forwarding.variables.items);
    environment_overlay(&inquiry.environment, &section->environment);
    const struct verdict verdict = inquiry_run(&inquiry);
    list_clear(&inquiry.environment);
    return verdict;
}
